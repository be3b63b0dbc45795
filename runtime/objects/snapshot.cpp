// Snapshots, and the scopes that resume them.
//
// A snapshot's hold was taken before its view was read, so it protects that view and all later
// ones. A resuming scope puts the thread's view, private caches and pool stack aside, and brings
// them back as it closes. Its own pool stack is then parked in the snapshot, for the next scope to
// go on with. Scopes that overlap each have a stack, so nothing is shared but the list of them.
#include <graft/snapshot.hpp>

#include <memory>

#include <graft/concurrent/hold.hpp>
#include <graft/error.hpp>
#include <graft/scope.hpp>

#include "runtime/dispatch/thread_view.hpp"
#include "runtime/objects/pool.hpp"
#include "runtime/registry/view.hpp"

namespace graft {
namespace detail {

struct SnapshotState : SharedView, concurrent::Allocated {
  SnapshotState(const concurrent::Hold& protection, Version version) noexcept : hold(protection) {
    min_base_version = version;
  }

  static SnapshotState* resumed() noexcept { return static_cast<SnapshotState*>(resumed_view); }

  static SnapshotState& of(const Snapshot& snapshot) {
    if (snapshot.state_ != nullptr) return *snapshot.state_;
    throw Error{ErrorCode::invalid_argument,
                "a snapshot was used after it had been moved from; copy it instead"};
  }

  static SnapshotState* of_newest() {
    const concurrent::Guard guard;
    const concurrent::Hold hold;
    // Read after the guard has pinned. Acquire pairs with the commit, as when a scope opens.
    return new SnapshotState{hold, published_version.load(std::memory_order_acquire)};
  }

  static SnapshotState* of_open_scope() {
    // The thread's own pin is too new for the view of a snapshot that it has resumed.
    const bool shares = resumed() != nullptr && !resumed()->hold.was_dropped_by_fork();
    auto state = std::make_unique<SnapshotState>(shares ? resumed()->hold : concurrent::Hold{},
                                                 context.view);
    state->copy_thread_view();
    return state.release();
  }

  /// Copies what the thread's view has besides its base version.
  void copy_thread_view() {
    // Acquire pairs with `select_temporary_version`, for the threads that resume this snapshot.
    const Version selected = resumed() != nullptr
                                 ? resumed()->temporary_version.load(std::memory_order_acquire)
                                 : context.temporary_version;
    temporary_version.store(selected, std::memory_order_relaxed);
    auto last = commit_storage.before_begin();
    const OwnCommit** link = &inherited_commits;
    for (const OwnCommit* commit = context.own_commits;
         commit != nullptr && commit->version > context.view; commit = commit->previous) {
      last = commit_storage.insert_after(last,
                                         {.runtime = commit->runtime, .version = commit->version});
      *std::exchange(link, &last->previous) = &*last;
    }
    own_commits.store(inherited_commits, std::memory_order_relaxed);
  }

  /// The thread is in a guard.
  void install(SetAside& outer) noexcept {
    outer.snapshot = resumed();
    resumed_view = this;
    outer.view = context.view;
    outer.own_commits = context.own_commits;
    // Acquire pairs with `ViewUpdate::advance_to`, and through it with the commit.
    const OwnCommit* newest_commit = own_commits.load(std::memory_order_acquire);
    set_view(get_base_version(newest_commit), newest_commit);
    outer.private_caches = std::exchange(context.private_caches, nullptr);
    outer.pool = exchange_pool(parked.take());
  }

  void uninstall(const SetAside& outer) noexcept {
    parked.put(exchange_pool(outer.pool));
    drop_private_caches();
    context.private_caches = outer.private_caches;
    set_view(outer.view, outer.own_commits);
    resumed_view = outer.snapshot;
  }

  void add_user() noexcept { users.fetch_add(1, std::memory_order_relaxed); }

  void drop_user() noexcept {
    // Each user's release pairs with the last one's acquire: all their stacks are parked.
    if (users.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    if (!parked.empty()) clean_up_in_scope([this] { drain(); });
    delete this;
  }

  void drain() noexcept {
    if (hold.was_dropped_by_fork()) min_base_version = context.view;
    while (!parked.empty()) {
      SetAside outer{};
      install(outer);
      drain_pool(0);
      uninstall(outer);
    }
  }

  const concurrent::Hold hold;
  const OwnCommit* inherited_commits = nullptr;  // The initial value of `own_commits`.
  concurrent::Atomic<std::size_t> users{1};      // Copies of the snapshot, and scopes.
  ParkedPools parked;
};

Version resume(const Snapshot& snapshot, SetAside& outer) {
  SnapshotState& state = SnapshotState::of(snapshot);
  if (state.hold.was_dropped_by_fork()) {
    throw Error{ErrorCode::no_scope,
                "a snapshot from before a fork cannot be resumed in the child; take a new one"};
  }
  state.add_user();
  state.install(outer);
  return get_newest_visible_version();
}

void suspend(SetAside outer) noexcept {
  SnapshotState& state = *SnapshotState::resumed();
  state.uninstall(outer);
  state.drop_user();
}

}  // namespace detail

using detail::SnapshotState;

Snapshot::Snapshot()
    : state_(current_view() != detail::no_view ? SnapshotState::of_open_scope()
                                               : SnapshotState::of_newest()) {}

Snapshot Snapshot::newest() { return Snapshot{SnapshotState::of_newest()}; }

Snapshot::Snapshot(const Snapshot& other) noexcept : state_(other.state_) {
  if (state_ != nullptr) state_->add_user();
}

Snapshot::~Snapshot() {
  if (state_ != nullptr) state_->drop_user();
}

Version Snapshot::view() const {
  const SnapshotState& state = SnapshotState::of(*this);
  // Acquire pairs with `ViewUpdate::advance_to`: the list's head is complete.
  return state.get_base_version(state.own_commits.load(std::memory_order_acquire));
}

bool Snapshot::view_moved() const {
  const SnapshotState& state = SnapshotState::of(*this);
  return state.own_commits.load(std::memory_order_relaxed) != state.inherited_commits;
}

}  // namespace graft
