// The one search, which sends, `next`, the commit checks and introspection all use.
//
// The order has a level for each class, from the receiver's up. A level is the class's categories,
// highest rank first; its own list; then its protocol classes, last adopted first, each with its
// categories and its own list. A protocol class that a higher level has too is left to that level.
// A metaclass chain goes on into the root class, but there only finds methods that take any object.
#pragma once

#include <cstdint>

#include <graft/inheritance.hpp>

#include "runtime/registry/class_node.hpp"
#include "runtime/registry/method_list.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

/// A position in a class's search order. It only moves forward; copy it to look ahead.
class GRAFT_API Search {
 public:
  Search(const ClassNode& receiver, View view, Inheritance allowed = {})
      : level_(&receiver.shape_in(view)),
        view_(view),
        allowed_(allowed),
        lists_(lists_of(*level_, &Inheritance::categories)),
        side_(receiver.side) {}

  /// The next list of the present level, or null.
  const MethodList* next_list_in_level() {
    return !lists_.empty() || enter_next_protocol() ? take_list() : nullptr;
  }

  /// The next list in the order, or null.
  const MethodList* next_list() { return !lists_.empty() || advance() ? take_list() : nullptr; }

  /// The next method of that name. Calling it again finds the one that it overrides.
  [[gnu::always_inline]] Found next(NameId name) {
    if (lists_.is_indexed() && !is_across_) {
      if (const Found found = lists_.jump_to(name)) return found;
    }
    return walk_to(name);
  }

  /// The same, within the present level.
  [[gnu::always_inline]] Found next_in_level(NameProbe probe) {
    for (;;) {
      if (const Found found = lists_.next(probe)) {
        if (!is_across_ || found.method->flags.takes_any_self) return found;
      } else if (!enter_next_protocol()) {
        return {};
      }
    }
  }

  [[nodiscard]] bool has_own_flags() const noexcept { return allowed_ != Inheritance{}; }

  /// Moves on to just below the place of `list`, which `earlier` has in its order and this one need
  /// not. If its class has left the order too, that is the first class after it that has not.
  void skip_past(const MethodList& list, Search earlier);

 private:
  Found walk_to(NameId name);

  const MethodList* take_list() {
    const MethodList* list = *lists_;
    ++lists_;
    return list;
  }

  bool advance() { return enter_next_protocol() || enter_superclass(); }

  bool enter_superclass() {
    const ClassNode* superclass = superclass_of(*level_);
    if (superclass == nullptr) return false;
    level_ = &superclass->shape_in(view_);
    lists_ = lists_of(*level_, &Inheritance::categories);
    protocols_done_ = 0;
    is_across_ = superclass->side != side_;
    return true;
  }

  bool enter_next_protocol() {
    return protocols_done_ < level_->protocol_classes().size() && enter_adopted();
  }
  bool enter_adopted();

  /// Of the level's shape, or of one of its protocol classes'.
  [[nodiscard]] ListCursor lists_of(const Shape& shape,
                                    bool Inheritance::* categories) const noexcept {
    return {shape, allows(*level_, categories) ? shape.count : 1};
  }

  [[nodiscard]] bool allows(const Shape& level, bool Inheritance::* part) const noexcept {
    return level.inheritance.*part && allowed_.*part;
  }

  [[nodiscard]] const ClassNode* superclass_of(const Shape& level) const noexcept {
    return allows(level, &Inheritance::superclass) ? level.superclass : nullptr;
  }

  [[nodiscard]] bool counts_higher_up(const ClassNode* protocol) const;
  bool skip_to(const ClassNode* holder);

  const Shape* level_;
  View view_;
  std::uint32_t protocols_done_ = 0;
  Inheritance allowed_;
  ListCursor lists_;
  Side side_;
  bool is_across_ = false;  // It began in a metaclass, and has gone on into the root class.
};

/// Logs the outcome of a search for `name` from `receiver`, if the search trace is on.
void trace_search(const ClassNode& receiver, std::string_view name, Found found) noexcept;

}  // namespace graft::detail
