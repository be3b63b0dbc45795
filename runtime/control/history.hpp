// What is applied, what was before, and who changed it: every commit of a runtime, the host's too.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graft/control.hpp>

#include "runtime/commit/watcher.hpp"
#include "runtime/plugins/loader.hpp"

namespace graft::control {

struct Peer {
  uid_t user = 0;
  pid_t process = 0;
};

/// One version of a patch, from the commit that brought it to the one that took it away.
struct Revision {
  std::string name;
  std::string file;  ///< Empty unless it is a plugin, as are the next two.
  std::string sha256;
  std::shared_ptr<const detail::PluginContent> content;
  std::vector<std::uint64_t> rank;
  Version since = 0;
  bool has_host_name = false;
  /// An apply that the history saw added it, or added a revision that it repeats.
  bool is_newly_applied = false;
  bool has_failed_hooks = false;

  /// The same plugin at the same rank.
  [[nodiscard]] bool repeats(const Revision& other) const {
    return content && sha256 == other.sha256 && rank == other.rank &&
           content->has_same_libraries(*other.content);
  }
};

using SharedRevision = std::shared_ptr<const Revision>;

/// It also stands for the revisions that repeated it, so those cannot crowd out an older one.
struct EarlierRevision {
  SharedRevision revision;
  Version until = 0;
  bool is_apply_undone = false;  ///< A rollback removed the patch at version `until`.
};

/// What a commit does to one patch. For a remove, the file is the one that goes.
struct Step {
  std::string_view action;  ///< apply, replace, move or remove.
  std::string patch;
  std::string file;
  std::string sha256;
};

/// The step from `before`, which may be null, to that content and rank.
std::string_view action_for(const Revision* before, std::string_view sha256, bool keeps_rank);

Step removal_of(const Revision& revision);

struct Commit {
  Version version = 0;
  std::chrono::system_clock::time_point time;
  std::string_view command;  ///< An operator's; or host; or start, for what was there at first.
  std::optional<Peer> peer;
  std::vector<Step> steps;
  std::vector<StateName> destroyed_state;
  std::vector<detail::HookFailure> failed_hooks;
};

/// Commits write it under the commit lock, and each call here takes that lock for a moment.
class History final : private detail::Watcher {
 public:
  History(Runtime& runtime, const Limits& limits);
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History();

  struct Applied {
    Version version = 0;                  ///< Of the runtime's latest commit.
    std::vector<SharedRevision> patches;  ///< Lowest rank first.
  };

  struct Past {
    Version version = 0;
    SharedRevision present;                ///< Null if the patch is not applied.
    std::vector<EarlierRevision> earlier;  ///< Those that are kept, oldest first.
  };

  [[nodiscard]] Version version() const;
  [[nodiscard]] Applied applied() const;
  [[nodiscard]] Past past_of(std::string_view name) const;
  [[nodiscard]] std::vector<std::shared_ptr<const Commit>> commits() const;

  /// Whether the plugin can still be had as it was at that version.
  [[nodiscard]] bool keeps(std::string_view name, Version version) const;

  /// Returns a `force_required` error if `steps` remove a patch that no rollback could restore.
  [[nodiscard]] std::optional<Error> find_irreversible_removal(std::span<const Step> steps) const;

  /// Who makes a commit, and what the history then saw of it.
  struct Signature {
    std::string_view command;
    std::optional<Peer> peer;
    bool must_be_reversible = false;  ///< The commit throws what `find_irreversible_removal` finds.
    std::map<std::string_view, std::string_view> hashes;  ///< By patch: not to redo under the lock.

    std::shared_ptr<const Commit> commit;
    std::vector<SharedRevision> departed;
  };

  /// `commit_and_tell`, recorded with that signature. What its hooks commit counts as the host's.
  /// Returns the hooks that threw.
  std::vector<detail::HookFailure> commit(Change change, Signature& signature,
                                          const std::function<void()>& before_hooks);

 private:
  using Present = std::map<std::string_view, SharedRevision>;
  using Earlier = std::list<EarlierRevision>;
  using EarlierIndex = std::multimap<std::string_view, Earlier::iterator>;
  using Commits = std::list<std::shared_ptr<const Commit>>;

  /// All as nodes, which `confirm` moves over without allocating.
  struct Pending {
    Present arrivals;
    Earlier departures;
    EarlierIndex index;
    std::vector<Earlier::iterator> extended;  // By departures that only repeat them.
    Commits commit;
  };

  void prepare(Version version, std::span<const detail::WatchedPatch> patches,
               std::span<const StateName> destroyed_state) override;
  void confirm() noexcept override;
  void record_failed_hooks(Version version, std::span<const detail::HookFailure> failures) override;
  [[nodiscard]] std::optional<Error> find_irreversible_removal_locked(
      std::span<const Step> steps) const;
  Step prepare_step(Version version, const detail::WatchedPatch& patch, Signature* signature);
  void prepare_departure(Version version, const SharedRevision& revision, bool is_apply_undone);
  void forget_oldest(std::string_view name) noexcept;

  Runtime* runtime_;
  const Limits limits_;

  Present present_;
  Earlier earlier_;  // In the order in which they went.
  EarlierIndex earlier_by_name_;
  std::size_t earlier_bytes_ = 0;
  Commits commits_;  // Never empty.
  std::size_t listed_steps_ = 0;
  Pending pending_;
};

}  // namespace graft::control
