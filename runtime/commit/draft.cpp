#include "runtime/commit/draft.hpp"

namespace graft::detail {

Draft::Draft(Registry& tables, const CommitLock& held) noexcept
    : registry(tables), lock(held), version(before().version() + 1) {}

// Publishing empties `departures` and `new_ranks`. No captured state is destroyed here, since the
// change's patches still share it.
Draft::~Draft() {
  for (ClassNode* node : affected) {
    node->is_affected = node->is_bystander = false;
    node->follows = 0;
  }
  for (const auto& made : edits) {
    made->node->draft = nullptr;
    made->node->follows = 0;
  }
  for (ClassPair* pair : removed_classes) {
    for (const Side side : both_sides) pair->node(side).is_leaving = false;
  }
  for (const Registry::PatchSlot* slot : departures) (*slot)->owner->fate = Owner::Fate::stays;
  for (const auto& place : new_ranks) {
    if (place != registry.ranks.end()) registry.ranks.erase(place);
  }
  for (const std::string& name : patch_names) registry.drop_if_empty(name, lock);
}

Edit& Draft::edit(ClassNode& node) {
  if (Edit* known = edit_of(node)) return *known;
  Edit& made = *edits.emplace_back(std::make_unique<Edit>());
  made.node = &node;
  node.follows = static_cast<std::uint32_t>(edits.size());
  return made;
}

}  // namespace graft::detail
