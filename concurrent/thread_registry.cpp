#include "concurrent/thread_registry.hpp"

#include <pthread.h>
#include <unistd.h>

#include <graft/concurrent/threads.hpp>
#include <graft/error.hpp>

#include "concurrent/fiber_pins.hpp"
#include "concurrent/immortal.hpp"
#include "concurrent/process/fork.hpp"
#include "concurrent/thread_exit.hpp"

namespace graft::concurrent {
namespace detail {

GRAFT_FAST_TLS ThreadState this_thread;
constinit Atomic<ThreadRecord*> newest_record{nullptr};
constinit Atomic<void (*)() noexcept> on_guard_abandoned{nullptr};

namespace {

// A pthread key and not a thread_local with a destructor, whose registration would wait for another
// thread's dlopen. If a later key destructor opens a scope, the thread registers again, and the C
// library calls this key's destructor again.
class Registry {
 public:
  Registry();

  void enter() {
    ThreadRecord* record = records_.reuse();
    if (record == nullptr) record = &add_record_to(newest_record);
    if (pthread_setspecific(key_, record) != 0) {
      records_.give_back(*record);
      throw std::bad_alloc{};
    }
    record->thread_id.store(gettid(), std::memory_order_relaxed);
    Nesting::number_thread();
    this_thread.pin = &record->pin;
    this_thread.plain_pin = uses_membarrier() ? &record->pin : nullptr;
    this_thread.count_pages = record->count_pages.data();
    this_thread.first_count_page = record->count_pages[0].load(std::memory_order_relaxed);
  }

  void leave(ThreadRecord& record) noexcept {
    this_thread.pin = this_thread.plain_pin = nullptr;
    this_thread.count_pages = nullptr;
    this_thread.first_count_page = nullptr;
    pthread_setspecific(key_, nullptr);
    release_borrowed_pins();
    vacate(record);
  }

  void leave_at_exit(ThreadRecord& record) noexcept {
    if (is_guarded()) {
      static GRAFT_FAST_TLS bool has_waited = false;
      if (wait_for_other_keys(key_, &record, has_waited)) return;
      // Acquire pairs with the store as its library starts.
      if (const auto tell = on_guard_abandoned.load(std::memory_order_acquire)) tell();
      this_thread.innermost = 0;  // Closing it later would clear the next owner's pin, so it stops.
    }
    leave(record);
  }

  [[nodiscard]] ThreadRecord* own_record() const noexcept {
    return static_cast<ThreadRecord*>(pthread_getspecific(key_));
  }

 private:
  void vacate(ThreadRecord& record) noexcept {
    // A thread that ends inside a guard reads nothing more. Release pairs with oldest_pin. A plain
    // store would hide an earlier scan from the next owner's exchange, which must acquire from it.
    record.pin.exchange(unpinned, std::memory_order_release);
    record.thread_id.store(0, std::memory_order_relaxed);
    records_.give_back(record);
  }

  void forget_other_threads() noexcept {
    release_pins_of_other_threads();
    const ThreadRecord* own = own_record();
    for_each_record([&](ThreadRecord& record) {
      if (&record == own) {
        record.thread_id.store(gettid(), std::memory_order_relaxed);
      } else if (record.thread_id.load(std::memory_order_relaxed) != 0) {
        vacate(record);
      }
    });
  }

  Recycler<ThreadRecord> records_;
  pthread_key_t key_{};
};

Immortal<Registry> registry;

Registry::Registry() {
  const auto on_exit = [](void* record) {
    registry->leave_at_exit(*static_cast<ThreadRecord*>(record));
  };
  if (pthread_key_create(&key_, on_exit) != 0)
    graft::detail::fatal("cannot set up the thread registry: out of memory or of pthread keys");
  register_fork_handlers(ForkStage::thread_registry,
                         {.child = [] { registry->forget_other_threads(); }});
}

}  // namespace

int own_thread_id() noexcept {
  return registry->own_record()->thread_id.load(std::memory_order_relaxed);
}

}  // namespace detail

void register_thread() {
  if (!is_thread_registered()) detail::registry->enter();
}

void unregister_thread() {
  if (detail::is_any_fiber_guarded()) {
    throw Error{ErrorCode::inside_scope,
                "a thread cannot unregister inside a scope or guard; close it first"};
  }
  if (detail::ThreadRecord* record = detail::registry->own_record()) {
    detail::registry->leave(*record);
  }
}

bool is_thread_registered() noexcept { return detail::this_thread.pin != nullptr; }

std::size_t registered_thread_count() noexcept {
  std::size_t count = 0;
  detail::for_each_record([&](const detail::ThreadRecord& record) {
    if (record.thread_id.load(std::memory_order_relaxed) != 0) ++count;
  });
  return count;
}

}  // namespace graft::concurrent
