// Autorelease pools.
//
//   Cart* spare = graft::autorelease(runtime.make<Cart>("Cart"));  // lives until the scope ends
//
// A thread's pools are marks in one stack of objects. Every scope is a pool. Under them all is the
// thread's free pool, which is drained when the thread exits.
#pragma once

#include <cstddef>

#include <graft/concurrent/guard.hpp>
#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>
#include <graft/ref.hpp>

namespace graft {
namespace detail {

GRAFT_API void add_pool_page();

/// Releases objects, newest first and in a scope, until `mark` are left.
GRAFT_API void drain_pool(std::size_t mark) noexcept;

}  // namespace detail

/// Moves the reference to the thread's innermost pool. The pointer is good until that pool ends.
/// Throws std::bad_alloc, and then the reference is released.
template <class T>
T* autorelease(Ref<T> object) {
  if (!object) return nullptr;
  if (detail::context.pool_size == detail::context.pool_room) [[unlikely]]
    detail::add_pool_page();
  T* kept = object.detach();
  detail::pool_slot(detail::context.pool_size++) = detail::remove_const(kept);
  return kept;
}

/// A pool alone, for a loop that makes many temporaries. It is not a scope and holds no frees back.
/// Closing one on another thread or out of order stops the program with a message.
class AutoreleasePool {
 public:
  AutoreleasePool() noexcept = default;
  AutoreleasePool(const AutoreleasePool&) = delete;
  AutoreleasePool& operator=(const AutoreleasePool&) = delete;
  ~AutoreleasePool() {
    nesting_.require_innermost();
    if (detail::context.pool_size != mark_) detail::drain_pool(mark_);
  }

 private:
  concurrent::detail::Nesting nesting_;
  std::size_t mark_ = detail::context.pool_size;
};

/// Each open Objective-C pool counts as one object.
struct PoolUsage {
  std::size_t objects = 0;     ///< In all of the thread's pools now.
  std::size_t high_water = 0;  ///< The most that they have held at once.
};

/// For the calling thread.
GRAFT_API PoolUsage pool_usage() noexcept;

}  // namespace graft
