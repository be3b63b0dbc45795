// What the rest of the runtime needs from the pools.
#pragma once

#include <cstddef>
#include <cstdint>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/thread_context.hpp>

namespace graft::detail {

/// Arranges, once, for `exit` to drain the calling thread's free pool. Throws std::bad_alloc.
void drain_free_pool_at_exit();

/// How many of the thread's pooled objects are in the pages under its top one, which it has.
inline std::size_t pool_below_top_page() noexcept { return context.pool_room - pool_page_size; }

/// Gives the thread `stack` for its pools, and returns the one that it had.
PoolStack exchange_pool(PoolStack stack) noexcept;

/// Takes the thread's stack, in which fibers have left only objects outside any pool, and keeps it
/// until `unpark_free_pool` or the thread's exit.
void park_free_pool() noexcept;

/// Gives the thread, which has no stack, one of those, so that they share pages and stay few.
void unpark_free_pool() noexcept;

/// Opens a pool that has no object on the call stack. Returns its token, which is also its first
/// entry: whatever drains the pool invalidates the token. Throws std::bad_alloc.
GRAFT_API std::uintptr_t push_pool();

/// Drains that pool and those inside it. Aborts if `token` is not in the thread's stack.
GRAFT_API void pop_pool(std::uintptr_t token) noexcept;

/// Pool stacks that no thread has. Lock-free. The list is only ever taken whole, so it has no ABA.
class ParkedPools {
 public:
  /// One of them, or an empty stack.
  PoolStack take() noexcept;

  void put(PoolStack stack) noexcept;

  [[nodiscard]] bool empty() const noexcept {
    return first_.load(std::memory_order_relaxed) == nullptr;
  }

 private:
  void put_list(PoolPage* first) noexcept;

  concurrent::Atomic<PoolPage*> first_{nullptr};
};

/// Pages are reused and never freed, so this is their high-water mark.
std::size_t pool_page_bytes() noexcept;

}  // namespace graft::detail
