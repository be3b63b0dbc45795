// Which patches come and go, and their ranks.
#include <iterator>
#include <string_view>

#include "runtime/commit/draft.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

class PatchPlanner {
 public:
  explicit PatchPlanner(Draft& draft) noexcept : draft_(draft) {}

  void take(const Change::Step& step) {
    if (arrived_.contains(step.name)) {
      throw error(step.action == Change::Action::apply ? ErrorCode::duplicate_patch
                                                       : ErrorCode::invalid_argument,
                  "patch {} is named again after a step that brings it; give it one step",
                  quoted(step.name));
    }
    Registry::PatchSlot& slot = slot_of(step.name);
    Owner* present = staying(slot);
    if (step.action != Change::Action::apply) {
      if (present == nullptr) {
        throw error(ErrorCode::unknown_patch, "patch {} is not applied, so it cannot be {}",
                    quoted(step.name),
                    step.patch ? "replaced; use apply" : "removed; check its name");
      }
      draft_.departures.push_back(&slot);
      if (!step.patch) draft_.old_ranks.push_back(slot->rank_place);
      present->fate = step.patch ? Owner::Fate::replaced : Owner::Fate::removed;
    } else if (present != nullptr) {
      throw error(ErrorCode::duplicate_patch, "{} is applied already; use replace",
                  present->describe());
    }
    if (step.patch) arrive(step.patch->spec(), slot, present);
  }

  /// The declarations of patches with a placement, which later steps may have been needed to meet.
  void check_placed() {
    for (const Arrival& arrival : draft_.arrivals) {
      if (arrival.spec->placement) {
        check_rank(*arrival.spec, arrival.patch->owner->rank, bounds_of(*arrival.spec, false),
                   "that contradicts the rank which it is being given");
      }
    }
  }

 private:
  /// The highest patch that another declares itself above, and the lowest that it is below.
  struct Bounds {
    const Owner* floor;
    const Owner* ceiling;
  };

  static Owner* staying(const Registry::PatchSlot& slot) noexcept {
    return slot && slot->owner->fate == Owner::Fate::stays ? slot->owner.get() : nullptr;
  }

  Registry::PatchSlot& slot_of(std::string_view name) {
    return draft_.registry.patch_slot(draft_.patch_names.emplace_back(name), draft_.lock);
  }

  /// The patch of that name after the steps so far, or null.
  const Owner* find(std::string_view name) {
    const auto earlier = arrived_.find(name);
    return earlier != arrived_.end() ? earlier->second : staying(slot_of(name));
  }

  void arrive(const PatchSpec& spec, Registry::PatchSlot& slot, const Owner* replaced) {
    auto patch = std::make_unique<AppliedPatch>();
    patch->origin = spec.origin;
    patch->has_host_name = !spec.origin || (replaced != nullptr && slot->has_host_name);
    patch->state.plan(spec, replaced != nullptr ? &slot->state : nullptr);
    patch->owner = make_counted<Owner>();
    Owner& owner = *patch->owner;
    owner.name = spec.name;
    owner.file = spec.file;
    auto& rank_place = patch->rank_place;
    draft_.arrivals.push_back({&spec, &slot, std::move(patch)});

    owner.rank = spec.placement ? placed_rank(spec, replaced) : declared_rank(spec, replaced);
    if (replaced == nullptr || owner.rank != replaced->rank) {
      if (replaced != nullptr) draft_.old_ranks.push_back(slot->rank_place);
      RankSet& ranks = draft_.registry.ranks;
      auto& noted = draft_.new_ranks.emplace_back(ranks.end());
      rank_place = noted = ranks.insert(ranks.end(), owner.rank);  // Mostly there.
    } else {
      rank_place = slot->rank_place;
    }
    arrived_.emplace(spec.name, &owner);
  }

  Rank declared_rank(const PatchSpec& spec, const Owner* replaced) {
    // A replace may name a patch that has been removed since: layers come off in any order.
    const Bounds bounds = bounds_of(spec, replaced == nullptr);
    Rank rank = replaced != nullptr ? replaced->rank : new_rank(bounds);
    check_rank(spec, rank, bounds,
               replaced != nullptr
                   ? "a replace keeps the rank; remove and apply it in one change to move it"
                   : "it is also declared below a patch that is not higher than that one");
    return rank;
  }

  Rank placed_rank(const PatchSpec& spec, const Owner* replaced) {
    const auto& [exact, just_above] = spec.placement.value_or(Placement{});
    if (!exact.empty()) {
      const bool is_own = replaced != nullptr && replaced->rank == exact;
      return is_own || !draft_.registry.ranks.contains(exact) ? exact : rank_above(exact);
    }
    if (just_above.empty()) return rank_above({});
    return rank_above(nearest(spec, {just_above}, std::greater{}, true)->rank);
  }

  Bounds bounds_of(const PatchSpec& spec, bool must_exist) {
    return {nearest(spec, spec.above, std::greater{}, must_exist),
            nearest(spec, spec.below, std::less{}, must_exist)};
  }

  template <class Nearer>
  const Owner* nearest(const PatchSpec& spec, const Vector<String>& names, Nearer nearer,
                       bool must_exist) {
    const Owner* best = nullptr;
    for (const String& name : names) {
      const Owner* other = find(name);
      if (other == nullptr && must_exist) {
        throw error(ErrorCode::unknown_patch,
                    "{} ranks itself against patch {}, which is not applied; apply that first",
                    spec.describe(), quoted(name));
      }
      if (other != nullptr && (best == nullptr || nearer(other->rank, best->rank))) best = other;
    }
    return best;
  }

  Rank new_rank(Bounds bounds) {
    const auto& ranks = draft_.registry.ranks;
    if (bounds.ceiling != nullptr) {
      const auto high = ranks.find(bounds.ceiling->rank);
      return rank_between(high == ranks.begin() ? Rank{} : *std::prev(high), *high, false);
    }
    return bounds.floor != nullptr ? rank_above(bounds.floor->rank) : rank_on_top();
  }

  Rank rank_above(const Rank& low) {
    const auto high = draft_.registry.ranks.upper_bound(low);
    return high != draft_.registry.ranks.end() ? rank_between(low, *high, true) : rank_on_top();
  }

  Rank rank_on_top() { return top_rank(++draft_.registry.top_ranks_given); }

  static void check_rank(const PatchSpec& spec, const Rank& rank, Bounds bounds,
                         std::string_view cause) {
    const bool is_too_low = bounds.floor != nullptr && rank <= bounds.floor->rank;
    if (!is_too_low && (bounds.ceiling == nullptr || rank < bounds.ceiling->rank)) return;
    throw error(ErrorCode::bad_rank, "{} cannot rank {} {}: {}", spec.describe(),
                is_too_low ? "above" : "below",
                (is_too_low ? bounds.floor : bounds.ceiling)->describe(), cause);
  }

  Draft& draft_;
  Map<std::string_view, const Owner*> arrived_;
};

}  // namespace

void plan_patches(Draft& draft, const Change& change) {
  PatchPlanner planner{draft};
  for (const Change::Step& step : change.steps()) planner.take(step);
  planner.check_placed();
}

}  // namespace graft::detail
