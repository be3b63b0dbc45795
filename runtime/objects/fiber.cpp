// Saves and restores what graft keeps for a thread, around a fiber's context switch.
//
// Saved state never changes threads, so only its pin is shared: see concurrent/fiber_pins.hpp.
#include <graft/fiber.hpp>

#include <utility>

#include <graft/concurrent/guard.hpp>
#include <graft/error.hpp>

#include "concurrent/fiber_pins.hpp"
#include "runtime/dispatch/thread_view.hpp"
#include "runtime/objects/pool.hpp"
#include "runtime/registry/log_deferral.hpp"
#include "runtime/support/no_fiber_switch.hpp"

namespace graft {

using concurrent::detail::Nesting;

namespace detail {

GRAFT_FAST_TLS unsigned no_fiber_switch_depth = 0;

namespace {

/// The mark of a thread that has nothing open, from any of its marks.
std::uint64_t clear_depth(std::uint64_t mark) noexcept { return mark >> 32U << 32U; }

/// Whether the running fiber holds a lock that belongs to its thread. A log deferral implies one.
bool is_switch_forbidden() noexcept {
  return no_fiber_switch_depth != 0 || log_deferral_state.depth != 0;
}

}  // namespace

void require_no_fiber_scope() noexcept {
  if (!Nesting::is_any_open() && !concurrent::is_guarded()) return;
  fatal(
      "a fiber ended or switched with a scope, guard or autorelease pool open; close it before the "
      "fiber ends, and put a graft::FiberSuspension around every context switch");
}

}  // namespace detail

bool FiberSuspension::is_needed() noexcept {
  return Nesting::is_any_open() || concurrent::is_guarded() || detail::context.pool_size != 0 ||
         detail::is_switch_forbidden();
}

FiberSuspension::FiberSuspension() {
  if (!is_needed()) return;
  if (detail::is_switch_forbidden()) {
    detail::fatal(
        "a fiber was suspended inside @synchronized, a class's initialiser, a method resolver, "
        "the loading of a plugin, or a copy or -retain of an atomic property, an associated object "
        "or a __block variable, which lock the whole thread; yield or block outside them");
  }
  is_pinned_ = concurrent::is_guarded();
  if (is_pinned_) pin_ = concurrent::detail::suspend_pin();
  innermost_mark_ = Nesting::number_thread();
  concurrent::detail::this_thread.innermost = detail::clear_depth(innermost_mark_);
  resumed_view_ = std::exchange(detail::resumed_view, nullptr);
  is_in_log_sink_ = std::exchange(detail::is_in_sink, false);
  pools_ = detail::exchange_pool({});
  context_ = std::exchange(detail::context, {});
  detail::unpark_free_pool();
}

FiberSuspension::~FiberSuspension() {
  detail::require_no_fiber_scope();
  if (can_migrate()) return;
  if (concurrent::detail::this_thread.innermost != detail::clear_depth(innermost_mark_)) {
    detail::fatal(
        "a fiber was resumed on another thread with a scope, guard or autorelease pool open; keep "
        "it on its thread unless FiberSuspension::can_migrate(), or close the scope before the "
        "switch and keep a graft::Snapshot");
  }
  detail::park_free_pool();
  detail::context = context_;
  detail::exchange_pool(pools_);
  detail::resumed_view = resumed_view_;
  detail::is_in_sink = is_in_log_sink_;
  concurrent::detail::this_thread.innermost = innermost_mark_;
  if (is_pinned_) concurrent::detail::resume_pin(pin_);
}

}  // namespace graft
