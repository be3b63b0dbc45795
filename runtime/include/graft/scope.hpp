// One unit of work on a thread, usually a request.
#pragma once

#include <cstddef>
#include <cstdint>

#include <graft/concurrent/guard.hpp>
#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>
#include <graft/pool.hpp>

namespace graft {

class Runtime;
class Snapshot;

namespace detail {
GRAFT_API void drop_private_caches() noexcept;
GRAFT_API Version resume(const Snapshot& snapshot, SetAside& outer);
GRAFT_API void suspend(SetAside outer) noexcept;

/// Pure, so that a scope which never calls `view_moved` does not call this either.
[[gnu::pure]] GRAFT_API RuntimeId get_runtime_id(const Runtime& runtime) noexcept;

/// Whether the request has made a commit after `version`. A null `runtime` matches any runtime.
GRAFT_API bool has_committed_since(Version version, RuntimeId runtime) noexcept;
}  // namespace detail

/// A fixed view of the methods, protection from frees, and an autorelease pool.
///
/// Nested scopes, of any runtime, share the outermost one's view. Only this thread's commit to a
/// runtime advances the view, and only of that runtime. A send to an object whose class is newer
/// than the view runs, with all that it calls, at a version that has the class; the scope then
/// continues at its own version.
///
/// Opening and closing never wait; the first scope on a thread registers it and may throw
/// std::bad_alloc. Closing one on another thread or out of order stops the program with a message.
/// Nothing that a commit replaces is freed while an older scope is open, so do not sleep in one. A
/// Snapshot can move between threads.
class Scope {
 public:
  Scope() : kind_(Kind::outermost), first_view_(detail::context.view) {
    if (!guard_.is_outermost() && first_view_ != detail::no_view) [[unlikely]] {
      kind_ = Kind::nested;
      first_view_ = detail::get_newest_visible_version();
      return;
    }
    // Read after the guard has pinned, so that all of this version is protected. Acquire pairs with
    // the release that publishes a commit: no part of it is missing.
    detail::context.view = first_view_ = detail::published_version.load(std::memory_order_acquire);
  }

  /// The same, but `view_moved` reports on `runtime` only.
  explicit Scope(const Runtime& runtime) : Scope() { runtime_ = detail::get_runtime_id(runtime); }

  /// Resumes a snapshot: the thread has its view and its pool, whatever scope it was in, and gets
  /// its own back afterwards. Throws `invalid_argument` for an empty snapshot, and `no_scope` for
  /// one from before a fork.
  explicit Scope(const Snapshot& snapshot)
      : kind_(Kind::resuming), first_view_(detail::resume(snapshot, outer_)) {}

  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  // Inline on every path, so that nothing takes its address.
  [[gnu::always_inline]] ~Scope() {
    if (kind_ == Kind::outermost) [[likely]] {
      drain();
      if (detail::context.private_caches != nullptr) [[unlikely]]
        detail::drop_private_caches();
      detail::context.view = detail::no_view;
    } else if (kind_ == Kind::nested) {
      drain();
    } else {
      guard_.require_innermost();
      detail::suspend(outer_);
    }
  }

  /// Whether a commit of this thread has advanced the view since this scope opened: the view of the
  /// constructor's runtime, or of any runtime if it had none. Do not call it while a scope inside
  /// this one has resumed a snapshot: the thread then has that view.
  [[nodiscard]] bool view_moved() const noexcept {
    return detail::has_committed_since(first_view_, runtime_);
  }

  /// Leaves what has been autoreleased so far to the pool around this scope. It has no effect on
  /// one that resumes a snapshot.
  void pass_pool_on() noexcept { pool_mark_ = detail::context.pool_size; }

 private:
  enum class Kind : std::uint8_t { outermost, nested, resuming };

  [[gnu::always_inline]] void drain() const noexcept {
    if (detail::context.pool_size == pool_mark_) [[likely]]
      return;
    guard_.require_innermost();  // The guard's own check would come after the destructors.
    detail::drain_pool(pool_mark_);
  }

  concurrent::Guard guard_;
  Kind kind_;
  detail::SetAside outer_{};  // Only a resuming scope uses it.
  Version first_view_;
  detail::RuntimeId runtime_ = nullptr;
  std::size_t pool_mark_ = detail::context.pool_size;
};

namespace detail {

template <class Work>
[[gnu::noinline]] decltype(auto) in_new_scope(Work& work) {
  const Scope scope;
  return work();
}

/// Runs `work` in the thread's scope, or in one of its own if none is open.
template <class Work>
decltype(auto) in_scope(Work work) {
  if (context.view == no_view) return in_new_scope(work);
  return work();
}

}  // namespace detail

/// The version that the calling thread's sends see, or 0 outside a scope. With several runtimes,
/// one that the thread has committed to in this scope may be seen at a newer version.
inline Version current_view() noexcept { return detail::context.view; }

/// The version at which the calling thread sees `runtime`, or 0 outside a scope.
GRAFT_API Version current_view(const Runtime& runtime) noexcept;

}  // namespace graft
