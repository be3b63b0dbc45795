// Each edited class's new shape, and the classes that inherit from those.
#include <algorithm>
#include <optional>

#include "runtime/commit/draft.hpp"
#include "runtime/dispatch/initialization.hpp"

namespace graft::detail {
namespace {

void sort_and_merge(Vector<NameId>& names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

/// Whether it has no method but those of its own list and of its superclass.
bool is_bare(const Shape& shape) noexcept {
  return shape.list_count() == 1 && shape.protocol_classes().empty();
}

WordFilter plain_names_of(const Shape& shape) {
  return is_bare(shape) && shape.inheritance.superclass && !awaits_initialization(shape)
             ? shape.own().filter().folded()
             : WordFilter::unknown();
}

/// Taking away an override may leave two protocol classes' methods as rivals.
const MethodList* lowest_change_of(const Edit& edit) noexcept {
  if (edit.own != nullptr || (!edit.dropped.empty() && !edit.shape->protocol_classes().empty()))
    return nullptr;
  const MethodList* lowest = nullptr;
  for (const auto* lists : {&edit.added, &edit.dropped}) {
    for (const MethodList* list : *lists) {
      if (lowest == nullptr || list->is_under(*lowest)) lowest = list;
    }
  }
  return lowest;
}

class ShapePlanner {
 public:
  explicit ShapePlanner(Draft& draft) noexcept : draft_(draft) {}

  void run() {
    for (const auto& edit : draft_.edits) {
      if (!edit->node->is_leaving) build_shape(*edit);
    }
    outdate_adopters();
    plan_protocols(draft_);
    Vector<NameId>& names = draft_.changed.sorted;
    for (const auto& edit : draft_.edits) {
      if (edit->shape) edit->plain_names = plain_names_of(*edit->shape);
      sort_and_merge(edit->changed_names);
      names.append_range(edit->changed_names);
    }
    sort_and_merge(names);
    add_heirs();
  }

 private:
  void build_shape(Edit& edit) {
    const Shape* old = edit.node->shape.load(std::memory_order_relaxed);
    edit.shape = std::make_unique<Shape>(old != nullptr ? old->copy() : Shape{});
    Shape& shape = *edit.shape;
    shape.since = draft_.version;
    shape.previous = old;
    if (edit.own != nullptr) redefine(edit);
    for (const MethodList* list : edit.added) note_change(edit, *list);
    for (const MethodList* list : edit.dropped) note_change(edit, *list);
    plan_lists(edit);
    edit.lowest_change = lowest_change_of(edit);
    edit.node->draft = &shape;
    add_affected(*edit.node);
  }

  void redefine(Edit& edit) {
    Shape& shape = *edit.shape;
    if (shape.previous != nullptr) {
      const bool moves = edit.superclass != shape.superclass;
      if (moves) draft_.registry.last_move = draft_.version;
      if (moves || edit.inheritance != shape.inheritance) draft_.changed.all = true;
    }
    shape.superclass = edit.superclass;
    shape.inheritance = edit.inheritance;
    // An amendment that comes after the hook's return has acquired what the hook did.
    const bool awaits = edit.own->awaits_initialization.load(std::memory_order_relaxed);
    if (awaits || shape.extras) {
      shape.ensure_extras().initializer = awaits ? edit.own : nullptr;
      shape.extras->frozen_chain = nullptr;  // The old shape keeps it, if the class is revived.
    }
    note_change(edit, *edit.own);
  }

  /// For a list that comes or goes.
  void note_change(Edit& edit, const MethodList& list) {
    if (!list.adoptions().empty()) edit.protocols = Edit::Protocols::outdated;
    if (edit.shape->previous == nullptr) return;
    if (edit.is_amendment) {
      reaches_metaclasses_ = true;
      return;
    }
    for (const Method& method : list.methods()) {
      edit.changed_names.push_back(method.name);
      reaches_metaclasses_ = reaches_metaclasses_ || method.flags.takes_any_self;
    }
  }

  // A protocol's own protocols are part of each adopter's shape.
  void outdate_adopters() {
    Vector<const ClassNode*> rest;
    for (const auto& edit : draft_.edits) {
      if (edit->protocols == Edit::Protocols::outdated) rest.push_back(edit->node);
    }
    while (!rest.empty()) {
      const ClassNode& protocol = *rest.back();
      rest.pop_back();
      for (const Adoption* adoption = protocol.first_adoption; adoption != nullptr;
           adoption = adoption->next_dependant) {
        ClassNode& adopter = *adoption->list->holder;
        if (adopter.is_leaving) continue;
        Edit& edit = draft_.edit(adopter);
        if (!edit.shape) build_shape(edit);
        if (std::exchange(edit.protocols, Edit::Protocols::outdated) == Edit::Protocols::right)
          rest.push_back(&adopter);
      }
    }
  }

  void add_affected(ClassNode& node) {
    draft_.affected.push_back(&node);
    node.is_affected = true;
  }

  void add_heir(ClassNode& heir, const ClassNode& from) {
    if (heir.is_leaving) return;
    if (heir.is_affected) {
      if (Edit* edit = draft_.edit_of(heir)) edit->lowest_change = nullptr;
      return;
    }
    add_affected(heir);
    if (!probes_) return;

    const WordFilter names =
        heir.side == Side::instance ? heir.pair->plain_names : WordFilter::unknown();
    const bool is_plain = names != WordFilter::unknown();
    heir.is_bystander = (is_plain || is_bare(heir.shape_in(draft_.before()))) &&
                        std::ranges::none_of(*probes_, [&](NameProbe probe) {
                          return names.may_hold(probe) &&
                                 heir.shape_in(draft_.before()).own().find(probe) != nullptr;
                        });
    if (from.follows != 0 && heir.is_bystander && heir.side == from.side &&
        (is_plain || can_follow(heir))) {
      heir.follows = from.follows;
      ++draft_.edits[heir.follows - 1]->followers;
    }
  }

  [[nodiscard]] bool can_follow(const ClassNode& heir) const {
    return heir.shape_in(draft_.before()).inheritance.superclass &&
           !awaits_initialization(heir.pair->node(Side::instance).shape_in(draft_.after()));
  }

  // The links are those from before the commit. A class that is new or has moved is edited itself.
  void add_heirs() {
    constexpr std::size_t few_names = 16;
    const Vector<NameId>& names = draft_.changed.sorted;
    if (!draft_.changed.all && names.size() <= few_names)
      probes_.emplace(names.begin(), names.end());
    const bool reaches_metaclasses = reaches_metaclasses_ || draft_.changed.all;
    // NOLINTNEXTLINE(modernize-loop-convert): the vector grows meanwhile.
    for (std::size_t done = 0; done < draft_.affected.size(); ++done) {
      const ClassNode& node = *draft_.affected[done];
      for (ClassNode* sub = node.first_subclass; sub != nullptr; sub = sub->next_dependant) {
        if (sub->side == node.side || reaches_metaclasses) add_heir(*sub, node);
      }
      for (const Adoption* adoption = node.first_adoption; adoption != nullptr;
           adoption = adoption->next_dependant) {
        add_heir(*adoption->list->holder, node);
      }
    }
  }

  Draft& draft_;
  std::optional<Vector<NameProbe>> probes_;  // Of the changed names, if those are few.
  bool reaches_metaclasses_ = false;         // A class inherits few of its root's instance methods.
};

}  // namespace

void plan_shapes(Draft& draft) { ShapePlanner{draft}.run(); }

}  // namespace graft::detail
