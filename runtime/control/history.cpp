#include "runtime/control/history.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <graft/control/client.hpp>

#include "runtime/plugins/loader.hpp"
#include "runtime/registry/view.hpp"
#include "runtime/support/errors.hpp"
#include "runtime/support/finally.hpp"

namespace graft::control {
namespace {

/// For the commit that this thread is about to make.
struct Signing {
  const History* history = nullptr;
  History::Signature* signature = nullptr;
};

constinit thread_local Signing signing;

std::size_t bytes_of(const Revision& revision) noexcept {
  return revision.content ? revision.content->bytes.size() : 0;
}

std::string hash_of(const detail::WatchedPatch& patch, const History::Signature* signature) {
  if (!patch.content) return {};
  if (signature != nullptr) return std::string{signature->hashes.at(patch.name)};
  return content_hash(patch.content->bytes);
}

}  // namespace

std::string_view action_for(const Revision* before, std::string_view sha256, bool keeps_rank) {
  if (before == nullptr) return "apply";
  return !keeps_rank && !sha256.empty() && before->sha256 == sha256 ? "move" : "replace";
}

Step removal_of(const Revision& revision) {
  return {"remove", revision.name, revision.file, revision.sha256};
}

History::History(Runtime& runtime, const Limits& limits) : runtime_(&runtime), limits_(limits) {
  detail::watch(runtime, *this);
}

History::~History() { detail::unwatch(*runtime_, *this); }

Version History::version() const {
  Version version = 0;
  detail::between_commits([&](detail::View) { version = commits_.back()->version; });
  return version;
}

History::Applied History::applied() const {
  Applied applied;
  detail::between_commits([&](detail::View) {
    applied.version = commits_.back()->version;
    for (const auto& [name, revision] : present_) applied.patches.push_back(revision);
  });
  std::ranges::sort(applied.patches, {}, &Revision::rank);
  return applied;
}

History::Past History::past_of(std::string_view name) const {
  Past past;
  detail::between_commits([&](detail::View) {
    past.version = commits_.back()->version;
    if (const auto found = present_.find(name); found != present_.end()) {
      past.present = found->second;
    }
    for (auto [kept, end] = earlier_by_name_.equal_range(name); kept != end; ++kept) {
      past.earlier.push_back(*kept->second);
    }
  });
  return past;
}

std::vector<std::shared_ptr<const Commit>> History::commits() const {
  std::vector<std::shared_ptr<const Commit>> commits;
  detail::between_commits([&](detail::View) { commits.assign_range(commits_); });
  return commits;
}

bool History::keeps(std::string_view name, Version version) const {
  const Past past = past_of(name);
  if (past.present && past.present->since <= version) return past.present->content != nullptr;
  return std::ranges::any_of(past.earlier, [version](const EarlierRevision& earlier) {
    return earlier.revision->content && earlier.revision->since <= version &&
           version < earlier.until;
  });
}

std::optional<Error> History::find_irreversible_removal(std::span<const Step> steps) const {
  std::optional<Error> error;
  detail::between_commits([&](detail::View) { error = find_irreversible_removal_locked(steps); });
  return error;
}

std::optional<Error> History::find_irreversible_removal_locked(std::span<const Step> steps) const {
  const auto make_error = [](const Revision& removed, std::string_view reason) {
    return detail::error(
        ErrorCode::force_required,
        "removing patch {:?} cannot be undone: {}; use --force to remove it anyway", removed.name,
        reason);
  };
  const Revision* first_removed = nullptr;  // The first that `confirm` would evict.
  std::size_t revision_count = 0;
  std::size_t byte_count = 0;
  for (const Step& step : steps) {
    const auto found = present_.find(step.patch);
    if (found == present_.end()) continue;
    const Revision& revision = *found->second;
    ++revision_count;
    byte_count += bytes_of(revision);
    if (step.action != "remove") continue;
    if (revision.has_host_name) {
      return make_error(revision, revision.content
                                      ? "it replaced a patch that only the host can apply again"
                                      : "it is not a plugin, so only the host can apply it again");
    }
    if (first_removed == nullptr) first_removed = &revision;
  }
  const bool fits_limits = limits_.kept_versions > 0 && byte_count <= limits_.kept_bytes &&
                           revision_count <= limits_.history;
  if (first_removed == nullptr || fits_limits) return std::nullopt;
  return make_error(*first_removed,
                    "the endpoint's kept_versions, kept_bytes or history limit is too low to keep "
                    "it for a rollback");
}

std::vector<detail::HookFailure> History::commit(Change change, Signature& signature,
                                                 const std::function<void()>& before_hooks) {
  const Change consumed = std::move(change);
  signing = {this, &signature};
  const detail::Finally unsign{[] { signing = {}; }};
  return detail::commit_and_tell(*runtime_, consumed, before_hooks);
}

void History::prepare(Version version, std::span<const detail::WatchedPatch> patches,
                      std::span<const StateName> destroyed_state) {
  Signature* signature = signing.history == this ? std::exchange(signing, {}).signature : nullptr;
  pending_ = {};
  auto commit = std::make_shared<Commit>();
  commit->version = version;
  commit->time = std::chrono::system_clock::now();
  commit->command = commits_.empty() ? "start" : "host";
  commit->destroyed_state.assign_range(destroyed_state);

  std::set<std::string_view> arriving;
  for (const detail::WatchedPatch& patch : patches) {
    if (patch.rank != nullptr) arriving.insert(patch.name);
  }
  for (const detail::WatchedPatch& patch : patches) {
    if (patch.rank == nullptr && arriving.contains(patch.name)) continue;
    commit->steps.push_back(prepare_step(version, patch, signature));
  }
  pending_.commit.push_back(commit);

  if (signature == nullptr) return;
  // It is checked under the commit lock, since another commit may have changed a removed patch.
  if (signature->must_be_reversible) {
    if (const std::optional<Error> error = find_irreversible_removal_locked(commit->steps)) {
      pending_ = {};
      throw Error{*error};
    }
  }
  commit->command = signature->command;
  commit->peer = signature->peer;
  signature->commit = commit;
}

void History::prepare_departure(Version version, const SharedRevision& revision,
                                bool is_apply_undone) {
  if (const auto [first, end] = earlier_by_name_.equal_range(revision->name);
      first != end && !is_apply_undone) {
    const Earlier::iterator latest = std::prev(end)->second;
    if (latest->until == revision->since && revision->repeats(*latest->revision)) {
      pending_.extended.push_back(latest);
      return;
    }
  }
  Earlier& departures = pending_.departures;
  pending_.index.emplace(revision->name,
                         departures.insert(departures.end(), {revision, version, is_apply_undone}));
}

Step History::prepare_step(Version version, const detail::WatchedPatch& patch,
                           Signature* signature) {
  const Revision* before = nullptr;
  if (const auto found = present_.find(patch.name); found != present_.end()) {
    before = found->second.get();
    prepare_departure(
        version, found->second,
        patch.rank == nullptr && signature != nullptr && signature->command == "rollback");
    if (signature != nullptr) signature->departed.push_back(found->second);
    if (patch.rank == nullptr) return removal_of(*before);
  }
  const auto after = std::make_shared<Revision>(Revision{std::string{patch.name},
                                                         std::string{patch.file},
                                                         hash_of(patch, signature),
                                                         patch.content,
                                                         {patch.rank->begin(), patch.rank->end()},
                                                         version,
                                                         patch.has_host_name});
  after->is_newly_applied =
      before == nullptr ? !commits_.empty() : before->is_newly_applied && after->repeats(*before);
  pending_.arrivals.emplace(after->name, after);
  return {action_for(before, after->sha256, before != nullptr && before->rank == after->rank),
          after->name, after->file, after->sha256};
}

void History::confirm() noexcept {
  for (const Earlier::iterator repeated : pending_.extended) {
    repeated->until = pending_.commit.front()->version;
    earlier_.splice(earlier_.end(), earlier_, repeated);
    present_.erase(repeated->revision->name);
  }
  earlier_by_name_.merge(pending_.index);
  while (!pending_.departures.empty()) {
    const SharedRevision gone = pending_.departures.front().revision;
    earlier_.splice(earlier_.end(), pending_.departures, pending_.departures.begin());
    earlier_bytes_ += bytes_of(*gone);
    present_.erase(gone->name);
    if (earlier_by_name_.count(gone->name) > limits_.kept_versions) forget_oldest(gone->name);
  }
  while (earlier_bytes_ > limits_.kept_bytes || earlier_.size() > limits_.history) {
    forget_oldest(earlier_.front().revision->name);
  }
  present_.merge(pending_.arrivals);

  // A commit that only amends classes has no steps, so the limit below would never drop it.
  if (commits_.size() > 1 && commits_.back()->steps.empty()) commits_.pop_back();
  listed_steps_ += pending_.commit.front()->steps.size();
  commits_.splice(commits_.end(), pending_.commit);
  while (listed_steps_ > limits_.history && commits_.size() > 1) {
    listed_steps_ -= commits_.front()->steps.size();
    commits_.pop_front();
  }
}

void History::record_failed_hooks(Version version, std::span<const detail::HookFailure> failures) {
  // Readers use revisions and commits with no lock, so each is replaced by an updated copy.
  for (const detail::HookFailure& failure : failures) {
    const auto present = present_.find(failure.patch);
    if (present == present_.end() || present->second->since != version) continue;
    const auto revision = std::make_shared<Revision>(*present->second);
    revision->has_failed_hooks = true;
    auto node = present_.extract(present);
    node.key() = revision->name;
    node.mapped() = revision;
    present_.insert(std::move(node));
  }
  const auto found =
      std::ranges::find(commits_.rbegin(), commits_.rend(), version, &Commit::version);
  if (found == commits_.rend()) return;
  auto updated = std::make_shared<Commit>(**found);
  updated->failed_hooks.assign_range(failures);
  *found = std::move(updated);
}

void History::forget_oldest(std::string_view name) noexcept {
  const auto entry = earlier_by_name_.lower_bound(name);
  const Earlier::iterator oldest = entry->second;
  earlier_bytes_ -= bytes_of(*oldest->revision);
  earlier_by_name_.erase(entry);
  earlier_.erase(oldest);
}

}  // namespace graft::control
