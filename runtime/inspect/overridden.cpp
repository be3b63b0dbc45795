// A search for each method would be quadratic in the depth and in the number of categories. This
// walks down each tree of classes instead, and keeps the winner for every name as it goes. The one
// search still gives the order within each level.
#include "runtime/inspect/overridden.hpp"

#include <array>
#include <utility>
#include <vector>

#include "runtime/registry/search.hpp"

namespace graft::detail {
namespace {

class Walk {
 public:
  explicit Walk(View view) noexcept : view_(view) {}

  Overridden run(std::span<ClassPair* const> classes) && {
    for (ClassPair* pair : classes) {
      for (const Side side : both_sides) {
        const Shape& shape = pair->node(side).shape_in(view_);
        heirs_[shape.inheritance.superclass ? shape.superclass : nullptr].push_back(
            &pair->node(side));
      }
    }
    visit_heirs(nullptr);
    return std::move(overridden_);
  }

 private:
  void visit_heirs(const ClassNode* superclass) {
    for (const ClassNode* node : heirs_[superclass]) {
      const std::size_t mark = undo_.size();
      std::vector<const MethodList*> level;
      for (Search search{*node, view_}; const MethodList* list = search.next_list_in_level();)
        level.push_back(list);
      for (; !level.empty(); level.pop_back()) stack(*level.back());
      visit_heirs(node);
      for (; undo_.size() > mark; undo_.pop_back()) *undo_.back().first = undo_.back().second;
    }
  }

  void stack(const MethodList& list) {
    for (const Method& method : list.methods()) {
      const Found below = put(list.holder->side, {&method, &list});
      // A root's metaclass is among the heirs of the root.
      if (list.holder->side == Side::instance && method.flags.takes_any_self)
        put(Side::meta, {&method, &list});
      if (!below) continue;
      Overriders& above = overridden_[below.method];
      if (below.list->holder == list.holder) {
        above.category = &list;
      } else if (above.heir == nullptr) {
        above.heir = &list;
      } else if (above.heir->holder != list.holder) {
        above.has_more_heirs = true;
      }
    }
  }

  /// Makes it the winner, and returns the one before.
  Found put(Side side, Found found) {
    Found& winner = winners_.at(static_cast<std::size_t>(side))[found.method->name];
    undo_.emplace_back(&winner, winner);
    return std::exchange(winner, found);
  }

  View view_;
  std::unordered_map<const ClassNode*, std::vector<const ClassNode*>> heirs_;
  std::array<std::unordered_map<NameId, Found>, 2> winners_;
  std::vector<std::pair<Found*, Found>> undo_;
  Overridden overridden_;
};

}  // namespace

Overridden find_overridden(std::span<ClassPair* const> classes, View view) {
  return Walk{view}.run(classes);
}

}  // namespace graft::detail
