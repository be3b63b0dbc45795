#include "runtime/commit/check_types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

std::optional<Error> find_peer_conflict(const TypedPatch& patch, const TypedPatch& peer) {
  const std::string differences =
      patch.types->compare_with_peer(*peer.types, "patch " + quoted(peer.name));
  if (differences.empty()) return std::nullopt;
  return error(ErrorCode::state_mismatch,
               "{} shares types with {} and they differ: {}; build both from the same headers and "
               "commit them together",
               describe_patch(patch.name, patch.file), describe_patch(peer.name, peer.file),
               printable(differences));
}

std::optional<Error> find_replace_conflict(const TypedPatch& patch, const TypedPatch& replaced) {
  const std::string differences = patch.types->compare_named_state(*replaced.types);
  if (differences.empty()) return std::nullopt;
  return error(ErrorCode::state_mismatch,
               "{} changes the type of its named state: {}; keep the type, or rename both the type "
               "and the state, or remove the patch first",
               describe_patch(patch.name, patch.file), printable(differences));
}

/// Null for a patch that no plugin built.
const PatchTypes* get_types(const PatchSpec& spec) noexcept {
  // A deferred build may be writing `origin` on another thread.
  if (spec.deferred_build) return spec.deferred_build->types.get();
  return spec.origin ? spec.origin->types.get() : nullptr;
}

void build_deferred_patch(Patch& patch) {
  // A copy, since the entry point may assign to the patch.
  const std::shared_ptr<DeferredBuild> deferred = patch.spec().deferred_build;
  if (!deferred) return;
  const std::scoped_lock lock{deferred->mutex};
  if (deferred->build) {
    // This stays if the thread is cancelled.
    deferred->failure = std::make_exception_ptr(
        error(ErrorCode::plugin_failed, "the load of {} was interrupted; load it again",
              patch.spec().describe()));
    try {
      std::exchange(deferred->build, nullptr)(patch);
      patch.spec().sort_methods();
      deferred->failure = nullptr;
    } catch (const std::exception&) {
      deferred->failure = std::current_exception();
    }
  }
  if (deferred->failure) std::rethrow_exception(deferred->failure);
}

}  // namespace

std::optional<Error> find_type_conflict(std::span<const TypedPatch> added,
                                        std::span<const TypedPatch> applied) {
  std::set<std::string_view> added_names;
  for (const TypedPatch& patch : added) added_names.insert(patch.name);
  for (const TypedPatch& patch : added) {
    if (!patch.types->has_own_types()) continue;
    for (const TypedPatch& other : applied) {
      std::optional<Error> conflict;
      if (other.name == patch.name) {
        conflict = find_replace_conflict(patch, other);
      } else if (!added_names.contains(other.name)) {
        conflict = find_peer_conflict(patch, other);
      }
      if (conflict) return conflict;
    }
    for (const TypedPatch& other : std::span{added.data(), &patch}) {
      if (auto conflict = find_peer_conflict(patch, other)) return conflict;
    }
  }
  return std::nullopt;
}

void check_types(const Registry& registry, const Change& change, const CommitLock& /*lock*/) {
  std::vector<TypedPatch> added;
  for (const Change::Step& step : change.steps()) {
    if (!step.patch) continue;
    const PatchSpec& spec = step.patch->spec();
    if (const PatchTypes* types = get_types(spec)) added.push_back({step.name, spec.file, types});
  }
  if (std::ranges::none_of(added, &PatchTypes::has_own_types, &TypedPatch::types)) return;

  // A plugin's types leave with it, unless another plugin replaces it.
  std::set<std::string_view> removed_names;
  for (const Change::Step& step : change.steps()) {
    if (!step.patch || get_types(step.patch->spec()) == nullptr) removed_names.insert(step.name);
  }
  std::vector<TypedPatch> applied;
  for (const AppliedPatch* patch = registry.first_patch; patch != nullptr;
       patch = patch->next_dependant) {
    if (patch->origin && !removed_names.contains(patch->owner->name))
      applied.push_back({patch->owner->name, patch->owner->file, patch->origin->types.get()});
  }
  if (std::optional<Error> conflict = find_type_conflict(added, applied)) throw Error{*conflict};
}

void build_deferred_patches(const Registry& registry, const Change& change) {
  const auto is_deferred = [](const Change::Step& step) {
    return step.patch && step.patch->spec().deferred_build;
  };
  if (std::ranges::none_of(change.steps(), is_deferred)) return;
  check_types(registry, change, CommitLock{});
  for (const Change::Step& step : change.steps()) {
    // The build completes the patch, and changes nothing that the Change shows.
    if (step.patch) build_deferred_patch(const_cast<Patch&>(*step.patch));
  }
}

}  // namespace graft::detail
