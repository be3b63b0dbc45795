// The thread registry. A thread registers on its first guard or scope and unregisters when it
// exits, so none of this has to be called.
#pragma once

#include <cstddef>

#include <graft/export.hpp>

namespace graft::concurrent {

/// Registers the calling thread now, so that its first scope does not allocate. Does nothing if it
/// is registered. Throws std::bad_alloc.
GRAFT_API void register_thread();

/// Gives up the calling thread's record until its next scope. Throws `inside_scope` in one.
GRAFT_API void unregister_thread();

GRAFT_API bool is_thread_registered() noexcept;

GRAFT_API std::size_t registered_thread_count() noexcept;

/// Whether scopes start with a plain store, backed by the `membarrier` system call, or with an
/// atomic exchange. GRAFT_MEMBARRIER=0 in the environment forces the exchange.
GRAFT_API bool uses_membarrier() noexcept;

namespace detail {
/// Calls `handler` when the process exits: before all static destructors if both this call and the
/// exit are on the main thread, and in any case where `atexit` would. It may thus run twice.
/// Returns false when out of memory.
[[nodiscard]] GRAFT_API bool at_process_exit(void (*handler)()) noexcept;
}  // namespace detail

}  // namespace graft::concurrent
