#include "runtime/dispatch/thread_view.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include <graft/error.hpp>

#include "concurrent/checker/hooks.hpp"
#include "concurrent/thread_exit.hpp"

namespace graft::detail {

/// What a scope has allocated for its view. Nothing is removed before the scope ends: a method
/// further up the thread's stack may still use a chain from an earlier version's cache.
class PrivateCaches final : public concurrent::Allocated {
 public:
  struct Key {
    const void* owner;
    Version version;
    bool operator==(const Key&) const = default;
  };

  PrivateCaches() = default;
  PrivateCaches(const PrivateCaches&) = delete;
  PrivateCaches& operator=(const PrivateCaches&) = delete;
  ~PrivateCaches() {
    for (auto& [key, slot] : slots_) take_cache(slot);
  }

  static PrivateCaches& get_or_create() {
    if (context.private_caches == nullptr) context.private_caches = new PrivateCaches;
    return *context.private_caches;
  }

  CacheSlot& slot(Key key) { return slots_.try_emplace(key, empty_cache()).first->second; }

  const Cache* find(Key key) const noexcept {
    const auto found = slots_.find(key);
    return found != slots_.end() ? found->second.load(std::memory_order_relaxed) : nullptr;
  }

  OwnCommitStorage commit_storage;

 private:
  struct KeyHash {
    std::size_t operator()(Key key) const noexcept {
      return std::hash<const void*>{}(key.owner) + key.version;
    }
  };

  std::unordered_map<Key, CacheSlot, KeyHash, std::equal_to<>,
                     concurrent::StdAllocator<std::pair<const Key, CacheSlot>>>
      slots_;
  concurrent::checker::Anchor anchor_;
};

namespace {

constinit concurrent::Atomic<std::uint64_t> moves{0};

// Under the commit lock: the runtime of the newest commit, and the version of the newest commit to
// any other runtime.
constinit RuntimeId last_committed_runtime = nullptr;
constinit Version last_other_runtime_version = no_view;

/// Links the only element of `commit` in front of `head`, and moves it into `storage`.
const OwnCommit* link_commit(OwnCommitStorage& commit, const OwnCommit* head,
                             OwnCommitStorage& storage) noexcept {
  commit.front().previous = head;
  storage.splice_after(storage.before_begin(), commit);
  return &storage.front();
}

// A thread that ends inside a scope loses its view with its pin.
[[gnu::constructor]] void watch_for_abandoned_scopes() {
  const auto leave_view = []() noexcept {
    // Only that scope knows the thread's own pool, and it may be gone. The snapshot would lose its
    // objects to the thread's last drain, and hold all frees back for good.
    if (resumed_view != nullptr) {
      fatal(
          "a thread ended inside a scope that resumes a graft::Snapshot; close the scope first, "
          "and keep only the snapshot across a suspension");
    }
    drop_private_caches();
    context.view = no_view;
  };
  concurrent::detail::on_guard_abandoned.store(leave_view, std::memory_order_release);
}

}  // namespace

GRAFT_FAST_TLS SharedView* resumed_view = nullptr;

void set_view(Version base_version, const OwnCommit* own_commits) noexcept {
  context.view = base_version;
  context.own_commits = own_commits;
  context.own_commit_offset =
      own_commits != nullptr ? std::max(own_commits->version, base_version) - base_version : 0;
}

void set_base_version(Version version) noexcept { set_view(version, context.own_commits); }

ViewUpdate::ViewUpdate(RuntimeId runtime) : runtime_(runtime) {
  if (context.view == no_view) return;
  PrivateCaches::get_or_create();
  thread_commit_.push_front({.runtime = runtime});
  if (resumed_view != nullptr) snapshot_commit_.push_front({.runtime = runtime});
}

void ViewUpdate::publish_version(Version version, const CommitLock& lock) noexcept {
  if (std::exchange(last_committed_runtime, runtime_) != runtime_)
    last_other_runtime_version = version - 1;
  // Release pairs with the acquire of each scope that opens: it sees the whole commit, or none of
  // it.
  published_version.store(version, std::memory_order_release);
  advance_to(View::published(lock));
}

void ViewUpdate::advance_to(View newest_view) noexcept {
  if (context.view == no_view) return;
  const Version version = newest_view.version();
  const Version other_runtime_version =
      runtime_ == last_committed_runtime ? last_other_runtime_version : version;
  const auto advance_base = [&](Version base_version) {
    return other_runtime_version <= base_version ? version : base_version;
  };

  thread_commit_.front().version = version;
  set_view(advance_base(context.view), link_commit(thread_commit_, context.own_commits,
                                                   context.private_caches->commit_storage));
  if (resumed_view != nullptr) {
    const OwnCommit* head = resumed_view->own_commits.load(std::memory_order_relaxed);
    snapshot_commit_.front().version = version;
    snapshot_commit_.front().base_version = advance_base(resumed_view->get_base_version(head));
    // Release pairs with the next scope that resumes the snapshot: it sees the whole commit.
    resumed_view->own_commits.store(
        link_commit(snapshot_commit_, head, resumed_view->commit_storage),
        std::memory_order_release);
  }
  moves.fetch_add(1, std::memory_order_relaxed);
}

bool has_committed_since(Version version, RuntimeId runtime) noexcept {
  for (const OwnCommit* commit = context.own_commits;
       commit != nullptr && commit->version > version; commit = commit->previous) {
    if (runtime == nullptr || commit->runtime == runtime) return true;
  }
  return false;
}

Version select_temporary_version(Version min_version) noexcept {
  // Acquire pairs with the release that publishes a commit, as when a scope opens.
  const Version newest_version = published_version.load(std::memory_order_acquire);
  if (resumed_view == nullptr) {
    // A value from an earlier scope is not above this scope's view, so it is never selected.
    if (context.temporary_version < min_version) context.temporary_version = newest_version;
    return context.temporary_version;
  }
  // Each acquire pairs with another scope's release here: this thread sees the whole of the commit
  // that the other selected.
  Version selected = resumed_view->temporary_version.load(std::memory_order_acquire);
  while (selected < min_version) {
    if (resumed_view->temporary_version.compare_exchange_weak(
            selected, newest_version, std::memory_order_acq_rel, std::memory_order_acquire))
      return newest_version;
  }
  return selected;
}

View get_earlier_view(const ClassPair& pair, Version entry_version) noexcept {
  // Only own commits that are newer than the base version make the runtimes' versions differ.
  const bool is_between_own_commits =
      context.view < entry_version && entry_version <= get_newest_visible_version();
  const Version version = is_between_own_commits
                              ? find_runtime_version(pair.get_runtime_id(), entry_version)
                              : entry_version;
  return View::protected_by_scope(pair.born <= version ? version : entry_version);
}

CacheSlot& private_cache(const void* owner, View view) {
  return PrivateCaches::get_or_create().slot({owner, view.version()});
}

const Cache* find_private_cache(const void* owner, Version version) noexcept {
  return context.private_caches != nullptr ? context.private_caches->find({owner, version})
                                           : nullptr;
}

void drop_private_caches() noexcept {
  set_view(context.view, nullptr);
  delete std::exchange(context.private_caches, nullptr);
}

std::uint64_t view_moves() noexcept { return moves.load(std::memory_order_relaxed); }

}  // namespace graft::detail
