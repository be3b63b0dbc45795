// The engine's own checks: small programs whose bugs it must find, and right ones that it must
// pass.
#include <cstdlib>
#include <mutex>
#include <thread>

#include <graft/concurrent/atomic.hpp>

#include "stress/model/check.hpp"

namespace graft::model {
namespace {

using concurrent::Atomic;
using enum std::memory_order;

void pass_message(Check check, std::memory_order publishing) {
  int data = 0;
  Atomic<bool> ready{false};
  check
      .thread([&] {
        data = 1;
        ready.store(true, publishing);
      })
      .thread([&] { require(!ready.load(acquire) || data == 1, "no data"); })
      .every_schedule(2)
      .run();
}

const Model ordered{"engine.ordered_message",
                    [] { pass_message(Check{}.needs("pass_message"), release); }};

const Model unordered{"engine.unordered_message",
                      [] { pass_message(Check{}.fails_with("data race"), relaxed); }};

/// Each thread stores and then loads the other's flag.
void buffer_stores(Check check, void (*fence)()) {
  Atomic<bool> left{false};
  Atomic<bool> right{false};
  bool saw_left = false;
  bool saw_right = false;
  const auto store_then_load = [fence](Atomic<bool>& own, const Atomic<bool>& other) {
    own.store(true, release);
    fence();
    return other.load(acquire);
  };
  check.thread([&] { saw_right = store_then_load(left, right); })
      .thread([&] { saw_left = store_then_load(right, left); })
      .afterwards([&] { require(saw_left || saw_right, "both stores were buffered"); })
      .every_schedule(2)
      .run();
}

const Model full_fences{"engine.full_fences",
                        [] { buffer_stores(Check{}, [] { std::atomic_thread_fence(seq_cst); }); }};

const Model light_fences{"engine.two_light_fences", [] {
                           buffer_stores(Check{}.fails_with("buffered"), concurrent::light_fence);
                         }};

void use_after_free() {
  const int* number = new int{1};
  Atomic<bool> is_freed{false};
  Check{}
      .thread([&] {
        delete number;
        is_freed.store(true, release);
      })
      .thread([&] { require(!is_freed.load(acquire) || *number == 1, "another number"); })
      .every_schedule(0)
      .fails_with("freed memory")
      .run();
}
const Model freed{"engine.use_after_free", use_after_free};

void keep_thread_locals_apart() {
  static thread_local int own = 7;
  Atomic<int> steps{0};
  const auto count = [&] {
    ++own;
    steps.fetch_add(1, relaxed);
    require(own == 8, "a thread sees another's variable, or an earlier schedule's");
  };
  Check{}
      .thread(count)
      .thread(count)
      .thread(count)
      .afterwards([&] { require(steps.load(relaxed) == 3, "an earlier schedule shows"); })
      .every_schedule(2)
      .run();
}
const Model thread_locals{"engine.thread_locals", keep_thread_locals_apart};

template <class Lock>
void wait_for_frozen_thread(std::string_view failure) {
  Lock lock;
  Check{}
      .thread([&] { const std::scoped_lock held{lock}; })
      .thread([&] {
        await_freeze();
        const std::scoped_lock held{lock};
      })
      .freeze_first_thread()
      .fails_with(failure)
      .run();
}

struct SpinLock {
  void lock() {
    while (is_held.exchange(true, acquire)) std::this_thread::yield();
  }
  void unlock() { is_held.store(false, release); }
  Atomic<bool> is_held{false};
};

const Model mutex{"engine.frozen_with_a_mutex",
                  [] { wait_for_frozen_thread<std::mutex>("deadlock"); }};

const Model spin_lock{"engine.frozen_with_a_spin_lock",
                      [] { wait_for_frozen_thread<SpinLock>("livelock"); }};

const Model crash{"engine.abort", [] {
                    // Not std::abort itself: clang would emit std::function's code for it as
                    // noreturn, under the same symbol as for every other noexcept function.
                    Check{}
                        .thread([] {})
                        .thread([] { std::abort(); })
                        .every_schedule(0)
                        .fails_with("abort")
                        .run();
                  }};

}  // namespace
}  // namespace graft::model

int main(int count, char** arguments) {
  return graft::model::run_models({arguments + 1, arguments + count});
}
