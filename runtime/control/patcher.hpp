// The changes that an operator can ask for, each as one commit, and the log of them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <graft/control.hpp>

#include "runtime/control/directories.hpp"
#include "runtime/control/history.hpp"
#include "runtime/control/plan.hpp"

namespace graft::control {

/// Writes a line to graft's log. With no peer it is the host that asks.
void audit(const std::optional<Peer>& peer, std::string_view line) noexcept;

/// Who asks for a change, and on what terms.
struct Terms {
  std::optional<Peer> peer;
  bool is_dry_run = false;
  bool is_forced = false;  ///< Allows an irreversible removal, and a sync to remove every plugin.
  std::optional<Version> if_version;

  /// Called just before the commit, which it stops by throwing.
  std::function<void()> last_check;
};

struct Outcome {
  enum class Kind : std::uint8_t { committed, unchanged, dry_run };

  Kind kind = Kind::unchanged;
  Version version = 0;  ///< The commit's, or else the one that the answer holds for.
  std::vector<Step> steps;
  std::vector<std::string> skipped;        ///< By a sync.
  DryRun preview;                          ///< Of a dry run.
  std::vector<SharedRevision> departed;    ///< What a commit took away.
  std::vector<StateName> destroyed_state;  ///< By a commit, or as a dry run predicts.
  std::vector<detail::HookFailure> failed_hooks;
};

/// Any number of threads may call it at once. Each change throws as a load or a commit does.
class Patcher {
 public:
  Patcher(Runtime& runtime, const Directories& directories, const Limits& limits)
      : runtime_(&runtime),
        directories_(directories),
        history_(runtime, limits),
        most_loads_(limits.connections) {}

  Outcome apply(const std::string& file, const Terms& terms);
  Outcome replace(const std::string& file, const Terms& terms);
  Outcome remove(const std::string& name, const Terms& terms);

  /// To the patch as it was at version `to`, or else to the latest that differs from the present
  /// one. If there is none and the history saw the patch's apply, it removes the patch.
  Outcome rollback(const std::string& name, std::optional<Version> to, const Terms& terms);

  Outcome sync(const std::string& directory, const Terms& terms);

  [[nodiscard]] const Runtime& runtime() const noexcept { return *runtime_; }
  [[nodiscard]] const History& history() const noexcept { return history_; }

 private:
  using Planner = std::function<void(Plan&)>;

  Outcome bring(std::string_view command, const std::string& file, const Terms& terms);

  /// Runs a part of a load. Throws a Rejection rather than let loads that hang take up all of the
  /// endpoint's threads.
  template <class Work>
  std::invoke_result_t<Work> run_load(Work work);
  Patch load(concurrent::String bytes, const std::string& file,
             const detail::PluginContent* earlier = nullptr);

  /// Ahead of the commit's own check, so that a change which is out of date runs no plugin's code.
  void check_version(const Terms& terms);

  Outcome run(std::string_view command, std::string_view subject, const Terms& terms,
              const Planner& planner);
  Outcome carry_out(std::string_view command, std::string_view subject, Plan& plan,
                    const Terms& terms);

  Runtime* runtime_;
  PluginDirectories directories_;
  History history_;
  const std::size_t most_loads_;
  std::atomic<std::size_t> loads_{0};
};

}  // namespace graft::control
