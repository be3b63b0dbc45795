// The one table of graft's fork handlers, and with it the lock order.
//
// Each library fills in its rows as it loads, in any order. A fork runs the `prepare` handlers from
// the first row to the last, and the `parent` or `child` handlers from the last to the first.
#pragma once

#include <cstdint>

#include <graft/export.hpp>

namespace graft::concurrent {

/// The lock order: a thread that holds the lock of one row waits only for the locks of later rows.
enum class ForkStage : std::uint8_t {
  plugin_loader,  // Static initialisers and destructors run under it, and may take any other.
  control_servers,
  control_descriptors,
  objc_tables,
  objc_property_locks,  // The child resets them.
  plugin_records,
  class_initializers,
  commit,
  named_state,
  thread_registry,  // No lock: the child releases the records of the other threads.
  holds,            // No lock: the child drops every hold.
  reclaimer,
  thread_creation,  // No lock: the child notes whether it may create threads.
  leak_checker,
  allocator,  // Called under any other lock, so it stays the last row.
};

/// As for `pthread_atfork`. Any of the three may be null.
struct ForkHandlers {
  void (*prepare)() = nullptr;
  void (*parent)() = nullptr;
  void (*child)() = nullptr;
};

/// Call it once for each `stage`. A fork that has already passed that row runs none of `handlers`.
GRAFT_API void register_fork_handlers(ForkStage stage, ForkHandlers handlers) noexcept;

/// Holds `Mutex` during each fork, so that the child inherits no partial update of what it guards.
template <auto& Mutex>
void hold_across_fork(ForkStage stage) noexcept {
  const auto unlock = [] { Mutex.unlock(); };
  register_fork_handlers(stage, {[] { Mutex.lock(); }, unlock, unlock});
}

}  // namespace graft::concurrent
