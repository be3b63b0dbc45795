// The hierarchy and the state types, as they would be after the commit.
#include "runtime/commit/draft.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

constexpr std::size_t deepest_hierarchy = 1024;

void check_depth(const Draft& draft, const PatchSpec& patch, ClassPair& pair) {
  const ClassNode* start = &pair.node(Side::instance);
  std::size_t depth = 1;
  for (const ClassNode* level = start;
       (level = level->shape_in(draft.after()).superclass) != nullptr;) {
    if (level == start) {
      throw error(ErrorCode::bad_hierarchy, "{}: class {} would inherit from itself",
                  patch.describe(), quoted(pair.name()));
    }
    const ClassPair& above = *level->pair;
    const bool is_known = above.born > draft.registry.last_move && above.depth_at_birth != 0;
    depth += is_known ? above.depth_at_birth : 1U;
    if (depth > deepest_hierarchy) {
      throw error(
          ErrorCode::bad_hierarchy,
          "{}: the superclasses of class {} form a cycle, or a chain of more than {} classes",
          patch.describe(), quoted(pair.name()), deepest_hierarchy);
    }
    if (is_known) break;
  }
  if (pair.born == draft.version) pair.depth_at_birth = static_cast<std::uint16_t>(depth);
}

void check_state(const Draft& draft, const PatchSpec& patch, ClassPair& pair) {
  const ClassNode* superclass = pair.node(Side::instance).shape_in(draft.after()).superclass;
  if (superclass == nullptr) return;
  if (const auto reason =
          misfit_as_instance(pair.state, *superclass, draft.after(), draft.registry.last_move)) {
    throw error(ErrorCode::state_mismatch, "{}: class {} cannot inherit from class {}: {}",
                patch.describe(), quoted(pair.name()), quoted(superclass->pair->name()), *reason);
  }
}

/// Why `pair`'s instances cannot be a method's `self`, if they cannot.
std::optional<std::string> misfit_as_self(ClassPair& pair, const StateType& self,
                                          std::string_view self_is, View view) {
  // A subclass's state type may know `self` by name only, so each class that has one is asked.
  for (const ClassNode* level = &pair.node(Side::instance); level != nullptr;
       level = level->shape_in(view).superclass) {
    const StateType& actual = level->pair->state;
    if (level->pair != &pair && actual.lineage.size() < self.lineage.size()) break;
    if (auto reason = misfit(actual, "the class's", self, self_is)) return reason;
  }
  return std::nullopt;
}

void check_category(const Extension& extension, View view) {
  for (const StateType* self : extension.category->states) {
    if (const auto reason = misfit_as_self(*extension.pair, *self, "this code's", view)) {
      throw error(ErrorCode::state_mismatch, "{}: cannot extend {} {}: {}",
                  extension.patch->describe(), extension.pair->kind(),
                  quoted(extension.pair->name()), *reason);
    }
  }
}

void check_adoptions(const MethodList& list, View view) {
  ClassPair& adopter = *list.holder->pair;
  for (const Adoption& adoption : list.adoptions()) {
    const ClassPair& protocol = *adoption.protocol->pair;
    if (const auto reason = misfit_as_self(adopter, protocol.state, "the protocol's", view)) {
      throw error(ErrorCode::state_mismatch, "{}: {} {} cannot adopt protocol {}: {}",
                  list.owner->describe(), adopter.kind(), quoted(adopter.name()),
                  quoted(protocol.name()), *reason);
    }
  }
}

}  // namespace

void check_definitions(const Draft& draft) {
  // The depths first: the other checks would not end on a cycle.
  for (const auto check : {check_depth, check_state}) {
    for (const Arrival& arrival : draft.arrivals) {
      for (ClassPair* pair : arrival.patch->classes) check(draft, *arrival.spec, *pair);
    }
  }
  // Subclasses that the commit does not define are deeper too, if their superclass has moved.
  if (draft.changed.all && !draft.arrivals.empty()) {
    for (const ClassNode* node : draft.affected)
      check_depth(draft, *draft.arrivals.front().spec, *node->pair);
  }
  for (const Extension& extension : draft.extensions) check_category(extension, draft.after());
  for (const Arrival& arrival : draft.arrivals) {
    for (const auto& list : arrival.patch->lists) check_adoptions(*list, draft.after());
  }
}

}  // namespace graft::detail
