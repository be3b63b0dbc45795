#include "runtime/commit/watcher.hpp"

#include "runtime/commit/commit.hpp"
#include "runtime/commit/draft.hpp"
#include "runtime/commit/report.hpp"

namespace graft::detail {
namespace {

WatchedPatch as_watched(const AppliedPatch& patch) {
  return {patch.owner->name, &patch.owner->rank, patch.owner->file,
          patch.origin ? patch.origin->content : nullptr, patch.has_host_name};
}

}  // namespace

void watch(Runtime& runtime, Watcher& watcher) {
  const Registry& registry = registry_of(runtime);
  const CommitLock lock;
  Vector<WatchedPatch> patches;
  for (const AppliedPatch* patch : registry.patches(lock)) patches.push_back(as_watched(*patch));
  watcher.prepare(registry.last_commit, patches, {});
  registry.watchers.push_back(&watcher);
  watcher.confirm();
}

void unwatch(Runtime& runtime, Watcher& watcher) noexcept {
  const CommitLock lock;
  std::erase(registry_of(runtime).watchers, &watcher);
}

std::vector<HookFailure> commit_and_tell(Runtime& runtime, const Change& change,
                                         const std::function<void()>& before_hooks) {
  std::vector<HookFailure> failed_hooks;
  commit(const_cast<Registry&>(registry_of(runtime)), change, before_hooks, &failed_hooks);
  return failed_hooks;
}

void publish_watched(Draft& draft) {
  Registry& registry = draft.registry;
  if (!registry.watchers.empty()) {
    Vector<WatchedPatch> patches;
    for (const Registry::PatchSlot* departure : draft.departures) {
      const Owner& owner = *(*departure)->owner;
      if (owner.fate == Owner::Fate::removed) patches.emplace_back().name = owner.name;
    }
    for (const Arrival& arrival : draft.arrivals) patches.push_back(as_watched(*arrival.patch));
    const std::vector<StateName> destroyed_state = list_destroyed_state(draft);
    for (Watcher* watcher : registry.watchers)
      watcher->prepare(draft.version, patches, destroyed_state);
  }
  publish(draft);
  registry.last_commit = draft.version;
  for (Watcher* watcher : registry.watchers) watcher->confirm();
}

void notify_failed_hooks(const Registry& registry, Version version,
                         std::span<const HookFailure> failures) noexcept {
  const CommitLock lock;
  for (Watcher* watcher : registry.watchers) {
    try {
      watcher->record_failed_hooks(version, failures);
    } catch (const std::bad_alloc&) {
      continue;  // The commit has happened, so it must not look like a failure.
    }
  }
}

}  // namespace graft::detail
