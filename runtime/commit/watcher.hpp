// Following a runtime's commits, in their order and with none missed.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <graft/export.hpp>
#include <graft/runtime.hpp>

#include "runtime/commit/hook_failure.hpp"
#include "runtime/registry/rank.hpp"

namespace graft::detail {

struct PluginContent;

/// A patch as a commit leaves it.
struct WatchedPatch {
  std::string_view name;
  const Rank* rank = nullptr;  ///< Null if it is removed. Then only the name is set.
  std::string_view file;
  std::shared_ptr<const PluginContent> content;  ///< Null unless it is a plugin.
  bool has_host_name = false;  ///< It is no plugin, or it came by replacing such a patch.
};

/// It is called under the commit lock, so it runs no user's code and calls nothing of graft's. What
/// it records is read in `between_commits`.
class Watcher {
 public:
  /// Allocates what `confirm` needs. The commit can still fail, and does if this throws. A patch
  /// that is removed and applied again comes twice, in that order.
  virtual void prepare(Version version, std::span<const WatchedPatch> patches,
                       std::span<const StateName> destroyed_state) = 0;

  /// The commit of the latest `prepare` has happened.
  virtual void confirm() noexcept = 0;

  /// Hooks of the commit with that `version` threw. Later commits may have been confirmed since.
  virtual void record_failed_hooks(Version version, std::span<const HookFailure> failures) = 0;

 protected:
  ~Watcher() = default;
};

/// First tells the watcher of the patches that are applied now, as if one commit had brought them.
GRAFT_API void watch(Runtime& runtime, Watcher& watcher);
GRAFT_API void unwatch(Runtime& runtime, Watcher& watcher) noexcept;

/// Runtime::commit, which calls `before_hooks` once a commit has happened and the lock is released.
/// That must not throw. Returns the hooks that threw.
GRAFT_API std::vector<HookFailure> commit_and_tell(Runtime& runtime, const Change& change,
                                                   const std::function<void()>& before_hooks);

struct Draft;
class Registry;

/// `publish`, with the runtime's watchers told before and after.
void publish_watched(Draft& draft);

/// Takes the commit lock. A watcher that runs out of memory misses the failures.
void notify_failed_hooks(const Registry& registry, Version version,
                         std::span<const HookFailure> failures) noexcept;

}  // namespace graft::detail
