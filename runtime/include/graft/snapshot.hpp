// A request that moves between threads, or fans out over several.
//
//   const graft::Snapshot request = graft::Snapshot::newest();
//   { const graft::Scope scope{request}; cart = graft::autorelease(make_cart()); }
//   co_await read_more();                                 // no scope is open here
//   { const graft::Scope scope{request}; graft::send(cart, total); }  // same view, cart is alive
#pragma once

#include <utility>

#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>

namespace graft {
namespace detail {
struct SnapshotState;
}

/// A view, its protection from frees, and an autorelease pool, which belong to no thread. A Scope
/// resumes it, on any number of threads at once. What they autorelease is released, in that view,
/// once the last copy of the snapshot and the last such scope have gone.
///
/// Like an open scope, it holds back all that later commits replace, so do not keep one for an idle
/// connection. No member waits. One that was moved from is empty, and can only be assigned to.
class GRAFT_API Snapshot {
 public:
  /// Has the view of the thread's open scope, or the newest if none is open. Throws std::bad_alloc.
  Snapshot();

  /// For a new request, whatever scope the thread happens to be in. Throws std::bad_alloc.
  [[nodiscard]] static Snapshot newest();

  Snapshot(const Snapshot& other) noexcept;
  Snapshot(Snapshot&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  Snapshot& operator=(Snapshot other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Snapshot();

  /// What `current_view()` returns in the next scope that resumes it. A commit in such a scope
  /// advances the snapshot's view of that runtime at once. Throws `invalid_argument` if the
  /// snapshot is empty.
  [[nodiscard]] Version view() const;

  /// Whether a scope that resumed it has committed. Throws as `view` does.
  [[nodiscard]] bool view_moved() const;

 private:
  friend struct detail::SnapshotState;
  explicit Snapshot(detail::SnapshotState* state) noexcept : state_(state) {}

  detail::SnapshotState* state_;
};

}  // namespace graft
