#include "runtime/commit/commit.hpp"

#include <fmt/format.h>

#include "runtime/commit/check_types.hpp"
#include "runtime/commit/draft.hpp"
#include "runtime/commit/report.hpp"
#include "runtime/commit/watcher.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/support/cancellation.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

constinit concurrent::Atomic<std::uint64_t> refusals{0};

void check_version(const Draft& draft, const Change& change) {
  const std::optional<Version> expected = change.expected_version();
  if (!expected || (*expected >= draft.registry.last_commit && *expected < draft.version)) return;
  throw error(ErrorCode::stale_version,
              "the change is meant for version {} and the runtime is at version {}; look at what "
              "is applied now, and decide again",
              *expected, draft.registry.last_commit);
}

void plan(Draft& draft, const Change& change) {
  check_version(draft, change);
  plan_patches(draft, change);
  check_types(draft.registry, change, draft.lock);
  plan_classes(draft);
  plan_shapes(draft);
  check_definitions(draft);
}

Version present_version(Registry& registry, const Change& empty) {
  const CommitLock lock;
  const Draft draft{registry, lock};
  check_version(draft, empty);
  return draft.before().version();
}

Version commit_locked(Registry& registry, const Change& change, Aftermath& aftermath) {
  const CommitLock lock;
  Draft draft{registry, lock};
  plan(draft, change);
  require_no_conflict(draft);
  aftermath.gather(draft);
  plan_caches(draft);
  publish_watched(draft);
  return draft.version;
}

}  // namespace

Version commit(Registry& registry, const Change& change, const std::function<void()>& before_hooks,
               std::vector<HookFailure>* failed_hooks) {
  try {
    if (change.steps().empty()) return present_version(registry, change);
    build_deferred_patches(registry, change);
    // Another thread may remove the patches before their hooks have run.
    const concurrent::Guard guard;
    Aftermath aftermath;
    const Version version = commit_locked(registry, change, aftermath);
    const CancellationGuard cancellation_guard;  // The commit has happened, so all hooks must run.
    if (before_hooks) before_hooks();
    std::vector<HookFailure> failures = aftermath.deliver(change, version);
    if (!failures.empty()) notify_failed_hooks(registry, version, failures);
    if (failed_hooks != nullptr) *failed_hooks = std::move(failures);
    return version;
  } catch (const Error& refusal) {
    note_refusal(refusal, [&] { return describe(change); });
    throw;
  }
}

DryRun dry_run(Registry& registry, const Change& change) {
  try {
    build_deferred_patches(registry, change);
  } catch (const Error& conflict) {
    return {{}, {conflict}, {}, {}};
  }
  const CommitLock lock;
  Draft draft{registry, lock};
  try {
    plan(draft, change);
  } catch (const Error& refusal) {
    return {{}, {refusal}, {}, {}};
  }
  return {changed_methods(draft), check_overrides(draft, SIZE_MAX), unmarked_overrides(draft),
          list_destroyed_state(draft)};
}

void note_refusal(const Error& refusal, const std::function<std::string()>& subject) noexcept {
  refusals.fetch_add(1, std::memory_order_relaxed);
  log(LogTopic::commit, [&] { return fmt::format("refused {}: {}", subject(), refusal.what()); });
}

std::uint64_t refused_commits() noexcept { return refusals.load(std::memory_order_relaxed); }

}  // namespace graft::detail
