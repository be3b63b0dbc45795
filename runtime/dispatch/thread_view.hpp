// The version of each runtime that a thread sees, and the caches of a view that commits have left
// behind.
//
// A view is a base version, `context.view`, and the list of commits that the request has made
// itself. A runtime is seen at the base version, or at the request's last commit to it if that is
// newer.
//
//   1. The inline send compares a class's `since` with the base version only. That version is never
//      above the runtime's, so a hit is correct. The slow path uses the runtime's version.
//   2. A commit also advances the base version if no other runtime has had a commit since that
//      version. No other runtime's methods change then, and sends stay on the inline path.
//   3. A send to a class that the view lacks advances the base version until it returns or throws:
//      see TemporaryView. A request reuses that temporary version for every class that it has.
//   4. A scope's pin, or a snapshot's hold, protects its first version and all later ones. So it
//      protects all of these.
#pragma once

#include <algorithm>
#include <cstdint>
#include <forward_list>

#include <graft/detail/temporary_view.hpp>

#include "runtime/registry/cache.hpp"
#include "runtime/registry/class_node.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

using OwnCommitStorage = std::forward_list<OwnCommit, concurrent::StdAllocator<OwnCommit>>;

/// The view that a snapshot's scopes start with. It includes each commit that they make.
struct SharedView {
  /// The base version that goes with `newest_commit`, which was loaded from `own_commits`.
  [[nodiscard]] Version get_base_version(const OwnCommit* newest_commit) const noexcept {
    return std::max(min_base_version,
                    newest_commit != nullptr ? newest_commit->base_version : no_view);
  }

  Version min_base_version = no_view;  // Written only while the view is not shared.
  concurrent::Atomic<const OwnCommit*> own_commits{nullptr};
  concurrent::Atomic<Version> temporary_version{no_view};
  OwnCommitStorage commit_storage;  // Changed under the commit lock, or before the view is shared.
};

/// That of the snapshot which the thread's innermost resuming scope is on, or null.
extern GRAFT_FAST_TLS SharedView* resumed_view;

/// Replaces the whole of the thread's view.
void set_view(Version base_version, const OwnCommit* own_commits) noexcept;

/// Advances one runtime in the view of the thread's open scope, if it has one. Only the constructor
/// can fail, so a commit constructs this before it changes anything. Use it once, under that lock.
class GRAFT_API ViewUpdate {
 public:
  /// Throws std::bad_alloc.
  explicit ViewUpdate(RuntimeId runtime);

  /// Makes `version` the newest commit, and advances the view to it.
  void publish_version(Version version, const CommitLock& lock) noexcept;

  /// `newest_view` has the published version.
  void advance_to(View newest_view) noexcept;

 private:
  RuntimeId runtime_;
  OwnCommitStorage thread_commit_;
  OwnCommitStorage snapshot_commit_;
};

/// The version at which the request runs sends that need `min_version`, which is published and
/// newer than its view. It is the same as the last time if that is new enough, or else the newest.
GRAFT_API Version select_temporary_version(Version min_version) noexcept;

/// For a TemporaryView: a version that has `pair`, or `no_view` if the thread's view has it
/// already. The thread is in a scope.
inline Version get_temporary_version(const ClassPair& pair) noexcept {
  if (pair.born <= View::in_scope(pair.get_runtime_id()).version()) [[likely]]
    return no_view;
  return select_temporary_version(pair.born);
}

/// The thread's view of the runtime of `pair`, or the temporary version if that view lacks `pair`.
/// The thread is in a scope, and its view does not change.
inline View view_with(const ClassPair& pair) noexcept {
  const Version temporary_version = get_temporary_version(pair);
  return temporary_version == no_view ? View::in_scope(pair.get_runtime_id())
                                      : View::protected_by_scope(temporary_version);
}

/// The view of `pair` that the thread had when `get_newest_visible_version` returned
/// `entry_version`.
View get_earlier_view(const ClassPair& pair, Version entry_version) noexcept;

/// This thread's own cache for a class whose shared one is too new for `view`. It lasts until the
/// outermost scope ends, so a long scope pays for each search once.
CacheSlot& private_cache(const void* owner, View view);

/// Null if the thread has none yet.
const Cache* find_private_cache(const void* owner, Version version) noexcept;

std::uint64_t view_moves() noexcept;

}  // namespace graft::detail
