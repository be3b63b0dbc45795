// Proof that the caller may read the classes, and the version at which it reads them.
#pragma once

#include <functional>
#include <mutex>
#include <new>
#include <optional>

#include <graft/detail/thread_context.hpp>
#include <graft/scope.hpp>

#include "runtime/registry/log_deferral.hpp"

namespace graft::detail {

/// The one lock that all commits take. No user's code runs under it, the allocator apart.
class CommitLock {
 public:
  CommitLock();

 private:
  concurrent::Guard guard_;  // Closes after the unlock, since closing may free in a forked child.
  std::scoped_lock<LogDeferringMutex<>> lock_;
};

/// A commit that a request has made itself. It does not change once it is in a list.
struct OwnCommit {
  RuntimeId runtime = nullptr;
  Version version = no_view;
  Version base_version = no_view;  // In a snapshot's list: its base version after this commit.
  const OwnCommit* previous = nullptr;
};

/// The version of the request's newest commit to `runtime` that is newer than the base version and
/// at most `max_version`. If there is none, the base version.
GRAFT_API Version find_runtime_version(RuntimeId runtime, Version max_version = never) noexcept;

class View {
 public:
  /// The thread's view of `runtime`, for a caller that has opened a scope itself.
  static View in_scope(RuntimeId runtime) noexcept {
    if (context.own_commit_offset == 0) [[likely]]
      return View{context.view};
    return View{find_runtime_version(runtime)};
  }

  /// For a published `version` that is not older than the first view of the thread's open scope.
  static View protected_by_scope(Version version) noexcept { return View{version}; }

  static View published(const CommitLock& /*lock*/) noexcept {
    return View{published_version.load(std::memory_order_relaxed)};
  }

  /// Sees the commit that is being planned as if it were published.
  static View draft(const CommitLock& /*lock*/) noexcept { return View{never}; }

  [[nodiscard]] Version version() const noexcept { return version_; }
  [[nodiscard]] bool is_draft() const noexcept { return version_ == never; }

 private:
  explicit View(Version version) noexcept : version_(version) {}
  Version version_;
};

/// Runs `work` under the commit lock, with the newest view. It must run none of the user's code.
GRAFT_API void between_commits(const std::function<void(View)>& work);

/// As `in_scope`, for a destructor. If the thread cannot even register, `work` runs with no scope.
template <class Work>
void clean_up_in_scope(Work work) noexcept {
  if (context.view != no_view) [[likely]] {
    work();
    return;
  }
  std::optional<Scope> scope;
  try {
    scope.emplace();
  } catch (const std::bad_alloc&) {
    scope.reset();
  }
  work();
}

}  // namespace graft::detail
