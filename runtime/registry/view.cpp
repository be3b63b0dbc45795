#include "runtime/registry/view.hpp"

#include "concurrent/process/fork.hpp"

namespace graft::detail {

GRAFT_FAST_TLS ThreadContext context;
alignas(64) constinit concurrent::Atomic<Version> published_version{1};

namespace {

alignas(64) constinit LogDeferringMutex<> commit_mutex;

// So that the child has no half-made commit.
[[gnu::constructor(101)]] void hold_commit_lock_across_fork() {
  concurrent::hold_across_fork<commit_mutex>(concurrent::ForkStage::commit);
}

}  // namespace

Version find_runtime_version(RuntimeId runtime, Version max_version) noexcept {
  for (const OwnCommit* commit = context.own_commits;
       commit != nullptr && commit->version > context.view; commit = commit->previous) {
    if (commit->runtime == runtime && commit->version <= max_version) return commit->version;
  }
  return context.view;
}

CommitLock::CommitLock() : lock_(commit_mutex) {}

void between_commits(const std::function<void(View)>& work) {
  const CommitLock lock;
  work(View::published(lock));
}

}  // namespace graft::detail
