// What the misuse of a guard is told.
#include <graft/concurrent/guard.hpp>
#include <graft/error.hpp>

namespace graft::concurrent::detail {

void throw_unguarded() {
  throw Error{ErrorCode::no_scope,
              "an enumeration needs protection from frees; open a graft::concurrent::Guard or a "
              "graft::Scope on this thread first"};
}

std::uint64_t Nesting::number_thread() noexcept {
  static constinit Atomic<std::uint64_t> threads{0};
  if (this_thread.innermost == 0)
    this_thread.innermost = (threads.fetch_add(1, std::memory_order_relaxed) + 1) << 32U;
  return this_thread.innermost;
}

void Nesting::report_misplaced(std::uint64_t mark) noexcept {
  if (mark >> 32U == this_thread.innermost >> 32U) {
    graft::detail::fatal(
        "a scope, guard or autorelease pool was closed out of order; close the ones that were "
        "opened inside it first; across a suspension, a coroutine needs a graft::Snapshot and a "
        "fiber needs a graft::FiberSuspension");
  }
  graft::detail::fatal(
      "a scope, guard or autorelease pool was closed on the wrong thread; close it on the thread "
      "that opened it, and let a graft::Snapshot cross a suspension in its place");
}

}  // namespace graft::concurrent::detail
