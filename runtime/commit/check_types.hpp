// The type check between plugins, and the builds that were deferred until it could be made.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <graft/change.hpp>
#include <graft/export.hpp>

#include "runtime/registry/patch_types.hpp"
#include "runtime/registry/registry.hpp"

namespace graft::detail {

struct TypedPatch {
  std::string_view name;
  std::string_view file;
  const PatchTypes* types;
};

/// Returns the `state_mismatch` of the first two plugins that would share a type and disagree on
/// it. A patch in `added` replaces the one of the same name in `applied`.
GRAFT_API std::optional<Error> find_type_conflict(std::span<const TypedPatch> added,
                                                  std::span<const TypedPatch> applied);

/// Throws the conflict that `change` would cause, if any.
void check_types(const Registry& registry, const Change& change, const CommitLock& lock);

/// Runs the deferred builds of `change`, if it passes `check_types`. Hold no lock.
void build_deferred_patches(const Registry& registry, const Change& change);

}  // namespace graft::detail
