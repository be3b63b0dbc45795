// Context switches between stackful fibers, inside scopes too.
//
//   void yield() {
//     const graft::FiberSuspension suspension;  // the thread now has no scope and no pool open
//     swapcontext(&fiber, &scheduler);
//   }                                           // the fiber has its own again
//
// <graft/boost_fiber.hpp> does this for every switch of Boost.Fiber.
#pragma once

#include <cstdint>

#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>

namespace graft {
namespace concurrent::detail {
struct SparePin;
}

namespace detail {
struct SharedView;

/// Aborts if a scope, guard or pool is open on the calling thread, whose fiber is not running.
GRAFT_API void require_no_fiber_scope() noexcept;
}  // namespace detail

/// Takes the running fiber's scopes, guards, view and autorelease pools off its thread, and
/// restores them in the destructor. Meanwhile they keep blocking reclamation. Every context switch
/// needs one around it, in the scheduler too. No member waits or runs the user's code.
class GRAFT_API FiberSuspension {
 public:
  /// Throws std::bad_alloc, and then changes nothing. Aborts inside @synchronized, a class's
  /// initialiser, an Objective-C method resolver, or the loading of a plugin.
  FiberSuspension();
  FiberSuspension(const FiberSuspension&) = delete;
  FiberSuspension& operator=(const FiberSuspension&) = delete;

  /// Aborts if another fiber has left a scope open on the calling thread, or if that is not the
  /// constructor's thread and `can_migrate()` is false.
  ~FiberSuspension();

  /// Whether another thread may resume the fiber: it had nothing open and nothing autoreleased.
  [[nodiscard]] bool can_migrate() const noexcept { return innermost_mark_ == 0; }

  /// Whether the running fiber has anything for a suspension to save or to reject.
  [[nodiscard]] static bool is_needed() noexcept;

 private:
  std::uint64_t innermost_mark_ = 0;  // It includes the thread's number. Zero if nothing is saved.
  bool is_pinned_ = false;
  bool is_in_log_sink_ = false;
  concurrent::detail::SparePin* pin_ = nullptr;
  detail::SharedView* resumed_view_ = nullptr;
  detail::PoolStack pools_{};
  detail::ThreadContext context_;
};

}  // namespace graft
