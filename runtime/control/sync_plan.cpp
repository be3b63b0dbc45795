#include "runtime/control/sync_plan.hpp"

#include <filesystem>
#include <map>

#include "runtime/control/sync_order.hpp"
#include "runtime/plugins/loader.hpp"
#include "runtime/registry/patch_spec.hpp"
#include "runtime/support/errors.hpp"

namespace graft::control {
namespace {

class SyncPlanner {
 public:
  SyncPlanner(std::span<const Candidate> candidates, std::span<Patch> patches,
              const History::Applied& applied) {
    std::map<std::string_view, Entry> wanted;
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      wanted[candidates[index].name] = {&candidates[index], &patches[index], nullptr, {}};
    }
    // The host's own patches come first, each with the plugin that takes its place, if any.
    for (std::size_t position = 0; position < applied.patches.size(); ++position) {
      const Revision& present = *applied.patches[position];
      const auto [found, is_unwanted] = wanted.try_emplace(present.name);
      Entry& entry = found->second;
      entry.present = &present;
      entry.standing = {position, present.has_host_name};
      if (present.has_host_name) entries_.push_back(entry);
      if (is_unwanted && present.content) leaving_.push_back(&present);
    }
    fixed_ = entries_.size();
    for (const Candidate& candidate : candidates) {
      const Entry& entry = wanted.at(candidate.name);
      if (!entry.standing.is_fixed) entries_.push_back(entry);
    }
  }

  void write(Plan& plan) const {
    for (const Revision* leaving : leaving_) {
      plan.steps.push_back(removal_of(*leaving));
      plan.change.remove(leaving->name);
      if (!leaving->has_host_name) continue;
      throw detail::error(ErrorCode::unknown_patch,
                          "plugin {:?} has replaced a patch of the host's own, which a sync cannot "
                          "bring back; put its file in the directory, or restart the host",
                          leaving->name);
    }
    const std::vector<std::size_t> order = rank_order(contenders(), fixed_);
    std::vector<Standing> standings;
    standings.reserve(order.size());
    for (const std::size_t index : order) standings.push_back(entries_[index].standing);
    const std::vector<bool> keeps = keeping_rank(standings);

    for (std::size_t place = 0; place < order.size(); ++place) {
      const Entry& entry = entries_[order[place]];
      if (entry.patch == nullptr) continue;
      // A hook that failed runs again, as after a restart, so a retry cannot hide the failure.
      if (keeps[place] && entry.has_same_file() && !entry.present->has_failed_hooks) continue;
      detail::Placement& placement = entry.patch->spec().placement.emplace();
      if (keeps[place]) {
        placement.exact.assign_range(entry.present->rank);
      } else if (place != 0) {
        placement.just_above = entries_[order[place - 1]].name();
      }
      const Candidate& candidate = *entry.candidate;
      plan.steps.push_back({action_for(entry.present, candidate.sha256, keeps[place]),
                            candidate.name, candidate.file.path, candidate.sha256});
      plan.add(std::move(*entry.patch), entry.present != nullptr);
    }
  }

 private:
  struct Entry {
    [[nodiscard]] std::string_view name() const {
      return candidate != nullptr ? candidate->name : present->name;
    }

    /// In whichever directory, so that a new release leaves alone the plugins that it did not
    /// touch.
    [[nodiscard]] bool has_same_file() const {
      using Path = std::filesystem::path;
      return present->sha256 == candidate->sha256 &&
             present->content->has_same_libraries(*patch->spec().origin->content) &&
             Path{present->file}.filename() == Path{candidate->file.path}.filename();
    }

    const Candidate* candidate = nullptr;  // Null for the host's own, as is the next.
    Patch* patch = nullptr;
    const Revision* present = nullptr;  // Null unless it is applied.
    Standing standing;
  };

  [[nodiscard]] std::vector<Contender> contenders() const {
    std::vector<Contender> all;
    for (const Entry& entry : entries_) {
      Contender& contender = all.emplace_back();
      contender.name = entry.name();
      if (entry.patch == nullptr) continue;
      const detail::PatchSpec& spec = entry.patch->spec();
      contender.above.assign_range(spec.above);
      contender.below.assign_range(spec.below);
    }
    return all;
  }

  std::vector<Entry> entries_;
  std::size_t fixed_ = 0;
  std::vector<const Revision*> leaving_;
};

}  // namespace

void require_distinct_names(std::span<const Candidate> candidates) {
  std::map<std::string_view, std::string_view> files;
  for (const Candidate& candidate : candidates) {
    const auto [first, is_new] = files.emplace(candidate.name, candidate.file.path);
    if (is_new) continue;
    throw detail::error(ErrorCode::duplicate_patch, "{:?} and {:?} are both patch {:?}; keep one",
                        first->second, candidate.file.path, candidate.name);
  }
}

void plan_sync(std::span<const Candidate> candidates, std::span<Patch> patches,
               const History::Applied& applied, Plan& plan) {
  SyncPlanner{candidates, patches, applied}.write(plan);
}

}  // namespace graft::control
