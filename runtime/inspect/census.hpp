// What a runtime holds at one version.
#pragma once

#include <vector>

#include <graft/concurrent/guard.hpp>
#include <graft/inspect.hpp>

#include "runtime/registry/class_node.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

class Registry;

/// It is taken under the commit lock, and then read as a scope reads its view: the guard was open
/// before the version was read, so nothing in that version is freed until the guard closes.
struct Census {
  View view;
  std::vector<PatchInfo> patches;   // Lowest rank first.
  std::vector<ClassPair*> classes;  // With the protocols, sorted by name.
};

Census take_census(const Registry& registry, const concurrent::Guard& guard);

/// The list's methods or requirements, sorted by selector.
std::vector<const Method*> sorted_by_selector(const MethodList& list, Role role);

}  // namespace graft::detail
