// Which classes are new, kept or removed, and which lists each gains and loses.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <string_view>

#include "runtime/commit/draft.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/patch_types.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

bool stays(const Owner& owner) noexcept { return owner.fate == Owner::Fate::stays; }

template <class Visit>
void for_each_subclass(ClassPair& pair, Visit visit) {
  for (ClassNode* sub = pair.node(Side::instance).first_subclass; sub != nullptr;
       sub = sub->next_dependant) {
    if (sub->side == Side::instance) visit(*sub->pair);
  }
}

template <class Visit>
void for_each_adoption(ClassPair& protocol, Visit visit) {
  for (const Adoption* adoption = protocol.node(Side::instance).first_adoption; adoption != nullptr;
       adoption = adoption->next_dependant) {
    visit(*adoption->list);
  }
}

bool is_protocol(const ClassSpec& spec) noexcept { return spec.kind == ClassSpec::Kind::protocol; }

/// The class that a commit has bound a foreign definition's records to, or null.
ClassPair* bound_class(const ClassSpec& spec) noexcept {
  const Class* record = spec.foreign_records.front();
  return record != nullptr && Access::node(*record) != nullptr ? Access::node(*record)->pair
                                                               : nullptr;
}

/// What the patches that stay have built on `pair`. Empty if nothing.
std::string dependants_of(ClassPair& pair, View view) {
  std::set<std::string> found;
  for (const Side side : both_sides) {
    for (const MethodList* list : pair.node(side).shape_in(view).lists()) {
      if (stays(*list->owner)) found.insert("a category from " + list->owner->describe());
    }
  }
  for_each_subclass(pair, [&](const ClassPair& sub) {
    if (stays(sub.definer(view))) {
      found.insert(
          fmt::format("subclass {} from {}", quoted(sub.name()), sub.definer(view).describe()));
    }
  });
  for_each_adoption(pair, [&](const MethodList& list) {
    if (stays(*list.owner)) {
      found.insert(fmt::format("adopter {} from {}", quoted(list.holder->pair->name()),
                               list.owner->describe()));
    }
  });
  return fmt::format("{}", fmt::join(found, ", "));
}

void require_unborrowed(const MethodList& list) {
  for (const Method& method : list.methods()) {
    if (!method.key->is_foreign) continue;
    if (const std::string borrower = front_end()->borrower_of(list, method); !borrower.empty()) {
      throw error(ErrorCode::has_dependants,
                  "{}: {} cannot go while {} has its implementation; exchange them back first, or "
                  "override in a category and do not exchange",
                  list.owner->describe(), list.describe(method), borrower);
    }
  }
}

class ClassPlanner {
 public:
  explicit ClassPlanner(Draft& draft) noexcept : draft_(draft) {}

  void run() {
    for (Arrival& arrival : draft_.arrivals) {
      arrival.patch->classes.reserve(arrival.spec->classes.size());
      arrival.patch->lists.reserve((2 * arrival.spec->classes.size()) +
                                   arrival.spec->categories.size());
      for (const auto& [name, spec] : arrival.spec->classes) declare(arrival, name, spec);
    }
    for (auto& [name, definition] : definitions_) give_up_identity_if_retyped(definition);
    for (const Registry::PatchSlot* departure : draft_.departures) take_out(**departure);
    for (auto& [name, definition] : definitions_) {
      if (definition.pair == nullptr) create(name, definition);
    }
    for (auto& [name, definition] : definitions_) define(definition);
    for (Arrival& arrival : draft_.arrivals) {
      for (const auto& [name, spec] : arrival.spec->categories) extend(arrival, name, spec);
    }
  }

 private:
  struct Definition {
    Arrival* arrival;
    const ClassSpec* spec;
    ClassPair* pair;  // At first, the class whose identity it keeps, or null.
  };

  void declare(Arrival& arrival, std::string_view name, const ClassSpec& spec) {
    ClassPair* present = draft_.registry.find_class(name, draft_.before());
    const Owner* definer = present != nullptr ? &present->definer(draft_.before()) : nullptr;
    const bool keeps = present != nullptr &&
                       (definer->fate == Owner::Fate::replaced || present == bound_class(spec));
    const auto [place, is_first] =
        definitions_.emplace(name, Definition{&arrival, &spec, keeps ? present : nullptr});
    const Owner* rival = nullptr;
    if (present != nullptr && stays(*definer)) rival = definer;
    if (!is_first) rival = place->second.arrival->patch->owner.get();
    if (rival != nullptr) {
      const bool was_protocol = is_first ? present->is_protocol : is_protocol(*place->second.spec);
      throw error(ErrorCode::duplicate_class,
                  "{}: {} {} is already defined by {}; use extend to add methods to it",
                  arrival.spec->describe(), was_protocol ? "protocol" : "class", quoted(name),
                  rival->describe());
    }
  }

  /// The definition that would keep `pair`'s identity, or null.
  Definition* keeper_of(const ClassPair& pair) {
    const auto place = definitions_.find(pair.name());
    return place != definitions_.end() && place->second.pair == &pair ? &place->second : nullptr;
  }

  /// Compares a state type that only the old and the new build of a plugin have.
  std::optional<std::string> compare_members(const Definition& definition) {
    const PatchOrigin* origin = definition.arrival->spec->origin.get();
    if (origin == nullptr || !origin->types->has_own_types()) return std::nullopt;
    const Owner* definer = &definition.pair->definer(draft_.before());
    for (const Registry::PatchSlot* slot : draft_.departures) {
      if ((*slot)->owner.get() != definer || !(*slot)->origin) continue;
      std::string differences =
          origin->types->compare_state_type(*(*slot)->origin->types, definition.pair->state.name());
      if (!differences.empty()) return differences;
    }
    return std::nullopt;
  }

  // A class with another state type is a new class, and so are its subclasses. An instance that an
  // older scope makes after the count was read is then one of a removed class, and safe.
  void give_up_identity_if_retyped(Definition& definition) {
    if (definition.pair == nullptr) return;
    const StateType& was = definition.pair->state;
    const StateType& now = *definition.spec->states.front();
    auto difference = misfit(now, "the new", was, "the old");
    if (is_protocol(*definition.spec) != definition.pair->is_protocol)
      difference = "a class and a protocol trade places";
    if (!difference && definition.spec->is_lasting &&
        definition.pair != bound_class(*definition.spec))
      difference = "each build of it is a class of its own";
    if (!difference && now.name() == was.name()) difference = compare_members(definition);
    if (!difference && now.name() == was.name()) return;
    if (!difference) difference = fmt::format("{} in place of {}", now.name(), was.name());

    const std::string_view retyped = definition.pair->name();
    for (Vector<ClassPair*> rest{definition.pair}; !rest.empty();) {
      ClassPair& pair = *rest.back();
      rest.pop_back();
      std::string users = dependants_of(pair, draft_.before());
      if (Definition* keeper = keeper_of(pair)) {
        keeper->pair = nullptr;
        if (const std::uint64_t count = pair.instances().estimate(); users.empty() && count != 0) {
          users = fmt::format("{} live instance{}", count, count == 1 ? "" : "s");
        }
      }
      if (!users.empty()) {
        throw error(ErrorCode::state_in_use,
                    "{}: the state type of class {} cannot change while class {} has {} ({}); "
                    "remove those first, or keep the type and put new data in named state",
                    definition.arrival->spec->describe(), quoted(retyped), quoted(pair.name()),
                    users, *difference);
      }
      for_each_subclass(pair, [&](ClassPair& sub) { rest.push_back(&sub); });
    }
  }

  void take_out(const AppliedPatch& patch) {
    for (ClassPair* pair : patch.classes) {
      if (keeper_of(*pair) != nullptr) continue;
      if (const std::string users = dependants_of(*pair, draft_.before()); !users.empty()) {
        throw error(
            ErrorCode::has_dependants,
            "{}: {} {} cannot go while it has {}; remove those first, or in the same change",
            patch.owner->describe(), pair->kind(), quoted(pair->name()), users);
      }
      draft_.removed_classes.push_back(pair);
      for (const Side side : both_sides) pair->node(side).is_leaving = true;
    }
    for (const auto& list : patch.lists) {
      if (front_end() != nullptr) require_unborrowed(*list);
      draft_.edit(*list->holder).dropped.push_back(list.get());
    }
  }

  void revive(ClassPair& pair, std::string_view name, Definition& definition) {
    if (!pair.can_revive_as(draft_.registry.class_name(name))) {
      throw error(ErrorCode::duplicate_class, "{}: class {} belongs to another runtime",
                  definition.arrival->spec->describe(), quoted(name));
    }
    draft_.revived_classes.push_back(definition.pair = &pair);
    for (const Side side : both_sides) {
      Edit& edit = draft_.edit(pair.node(side));
      for (const MethodList* list : edit.node->shape_in(draft_.before()).lists())
        edit.dropped.push_back(list);
    }
  }

  void create(std::string_view name, Definition& definition) {
    if (ClassPair* earlier = bound_class(*definition.spec)) {
      revive(*earlier, name, definition);
      return;
    }
    draft_.new_classes.push_back(ClassPair::make(draft_.registry.class_name(name),
                                                 *definition.spec->states.front(),
                                                 is_protocol(*definition.spec), draft_.version));
    definition.pair = draft_.new_classes.back().get();
    definition.pair->is_lasting = definition.spec->is_lasting;
    if (definition.pair->is_lasting) concurrent::checker::anchor(definition.pair);
    for (const Side side : both_sides) {
      if (Class* foreign = definition.spec->foreign_records.at(static_cast<std::size_t>(side)))
        definition.pair->node(side).record = foreign;
    }
  }

  /// The class of that name after the commit.
  ClassPair& resolve(const Arrival& user, std::string_view name, std::string_view use) {
    if (const auto place = definitions_.find(name); place != definitions_.end())
      return *place->second.pair;
    ClassPair* present = draft_.registry.find_class(name, draft_.before());
    if (present != nullptr && stays(present->definer(draft_.before()))) return *present;
    throw error(
        ErrorCode::unknown_class,
        "{}: there {} no class or protocol {} to {}; check the name, or apply the patch that "
        "defines it first{}",
        user.spec->describe(), present != nullptr ? "would be" : "is", quoted(name), use,
        front_end() != nullptr ? " (Objective-C's classes are in graft::objc::runtime())" : "");
  }

  ClassPair& resolve_as(bool protocol, const Arrival& user, std::string_view name) {
    const std::string_view use = protocol ? "adopt" : "inherit from";
    ClassPair& pair = resolve(user, name, use);
    if (pair.is_protocol == protocol) return pair;
    throw error(ErrorCode::bad_hierarchy, "{}: cannot {} {}, which is a {}; {}",
                user.spec->describe(), use, quoted(name), pair.kind(),
                protocol ? "name it as the superclass" : "use .adopt");
  }

  const MethodList* add_list(const Arrival& arrival, const ClassSpec& spec, ClassNode& node) {
    Vector<ClassNode*> protocols;
    for (const String& name : spec.protocols)
      protocols.push_back(&resolve_as(true, arrival, name).node(node.side));
    const bool is_category = spec.kind == ClassSpec::Kind::category;
    AppliedPatch& patch = *arrival.patch;
    const auto* list =
        new MethodList{spec.methods(node.side), patch.owner, node, is_category, protocols};
    return patch.lists.emplace_back(list->share()).get();
  }

  void define(const Definition& definition) {
    const auto& [arrival, spec, pair] = definition;
    ClassPair* superclass =
        spec->superclass.empty() ? nullptr : &resolve_as(false, *arrival, spec->superclass);
    arrival->patch->classes.push_back(pair);
    for (const Side side : both_sides) {
      Edit& edit = draft_.edit(pair->node(side));
      edit.own = add_list(*arrival, *spec, *edit.node);
      edit.inheritance = spec->inheritance;
      if (superclass != nullptr) {
        edit.superclass = &superclass->node(side);
      } else if (side == Side::meta && !pair->is_protocol) {
        edit.superclass = &pair->node(Side::instance);
      }
    }
  }

  void extend(Arrival& arrival, std::string_view name, const ClassSpec& spec) {
    ClassPair& pair = resolve(arrival, name, "extend");
    draft_.extensions.push_back({arrival.spec, &spec, &pair});
    for (const Side side : both_sides) {
      // A category without any method gets an empty list, so that it too keeps its class in place.
      const bool is_idle = !spec.methods(side) && spec.protocols.empty();
      if (is_idle && (side == Side::meta || spec.methods(Side::meta))) continue;
      Edit& edit = draft_.edit(pair.node(side));
      edit.added.push_back(add_list(arrival, spec, *edit.node));
    }
  }

  Draft& draft_;
  Map<std::string_view, Definition> definitions_;
};

}  // namespace

void plan_classes(Draft& draft) { ClassPlanner{draft}.run(); }

}  // namespace graft::detail
