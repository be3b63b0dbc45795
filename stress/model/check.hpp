// Writing a model: ordinary code that sets something up and hands two or three threads to a Check.
//
//   const Model flag{"example.flag", [] {
//     int data = 0;
//     Atomic<bool> ready{false};
//     Check{}
//         .thread([&] { data = 1; ready.store(true, std::memory_order_release); })
//         .thread([&] { require(!ready.load(std::memory_order_acquire) || data == 1, "no data"); })
//         .every_schedule(2)
//         .run();
//   }};
//
// Each schedule starts from the memory that the set-up left, its local variables included. It fails
// on a broken `require`, a data race, a use of freed memory, a deadlock, a livelock or a crash.
// Threads share nothing on their own stacks, throw nothing, and run no on_initialize hook.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <graft/export.hpp>

namespace graft::model {

using Work = std::function<void()>;

/// Define one at namespace scope. `body` runs in a process of its own, and ends in Check::run.
struct GRAFT_API Model {
  Model(std::string_view name, void (*body)());
};

struct Plan {
  std::vector<Work> threads;
  Work afterwards;
  std::optional<unsigned> preemptions;
  unsigned random_schedules = 0;
  bool freezes = false;
  std::vector<std::string_view> needed;
  std::string_view expected_failure;
};

class GRAFT_API Check {
 public:
  Check& thread(Work work) {
    plan_.threads.push_back(std::move(work));
    return *this;
  }

  /// Runs on the thread that did the set-up, once the others have ended.
  Check& afterwards(Work work) {
    plan_.afterwards = std::move(work);
    return *this;
  }

  /// Tries every schedule that has no more than that many preemptions.
  Check& every_schedule(unsigned preemptions) {
    plan_.preemptions = preemptions;
    return *this;
  }

  Check& random_schedules(unsigned count) {
    plan_.random_schedules = count;
    return *this;
  }

  /// Freezes the first thread before each of its steps in turn, until the others have ended. They
  /// each call `await_freeze`, and it starts once all have.
  Check& freeze_first_thread() {
    plan_.freezes = true;
    return *this;
  }

  /// The searches must fail once the atomics and fences in the functions whose names contain this
  /// text are made relaxed. That shows that the model can fail, and that it tests those orderings.
  Check& needs(std::string_view function) {
    plan_.needed.push_back(function);
    return *this;
  }

  /// The model has a bug on purpose, and the searches must fail with this text in their message.
  Check& fails_with(std::string_view text) {
    plan_.expected_failure = text;
    return *this;
  }

  /// Prints the result and ends the process.
  [[noreturn]] void run();

 private:
  Plan plan_;
};

GRAFT_API void require(bool condition, std::string_view otherwise);

/// Returns once the first thread is frozen or has ended. It orders no memory.
GRAFT_API void await_freeze();

/// Runs the reclaimer's background thread, until it sleeps untimed and all others have ended.
GRAFT_API void be_background_thread();

/// The program's `main`.
GRAFT_API int run_models(std::span<char* const> arguments);

}  // namespace graft::model
