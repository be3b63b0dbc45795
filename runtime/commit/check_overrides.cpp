// Override protection: after the commit no new method hides another, and every override has one of
// its signature under it. That held before, so only the changed names are looked at, and only in
// the classes that the commit affects.
#include <algorithm>

#include "runtime/commit/draft.hpp"
#include "runtime/commit/name_tally.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/search.hpp"
#include "runtime/support/errors.hpp"
#include "runtime/support/finally.hpp"

namespace graft::detail {
namespace {

class OverrideChecker {
 public:
  OverrideChecker(const Draft& draft, std::size_t limit) noexcept : draft_(draft), limit_(limit) {}

  std::vector<Error> run() && {
    add_to_tally(draft_);
    const Finally take_back{[this] { take_from_tally(draft_); }};
    for (const ClassNode* node : draft_.affected) {
      if (!node->is_bystander) check_class(*node);
    }
    return std::move(conflicts_);
  }

 private:
  // A class answers for its own level. A protocol class has no order of its own beyond its lists.
  void check_class(const ClassNode& node) {
    const Shape& shape = node.shape_in(draft_.after());
    node_ = &node;
    all_names_ = draft_.changed.all || node.pair->born == draft_.version;

    const Edit* edit = draft_.edit_of(node);
    lowest_change_ = edit != nullptr && !all_names_ ? edit->lowest_change : nullptr;

    std::size_t lists = shape.list_count();
    for (const ClassNode* protocol : shape.protocol_classes())
      lists += protocol->shape_in(draft_.after()).list_count();
    const Search top{node, draft_.after(), {.protocol_classes = !node.pair->is_protocol}};
    if (!all_names_ && draft_.changed.sorted.size() < lists) {
      for (const NameId name : draft_.changed.sorted) check_name(NameProbe{name}, top);
    } else {
      Search search = top;
      for (const MethodList* list = search.next_list_in_level();
           list != nullptr && !is_sound(*list); list = search.next_list_in_level())
        check_list(*list, search);
    }
    if (node.pair->is_protocol) return;
    for (const ClassNode* protocol : shape.protocol_classes()) check_requirements(*protocol);
  }

  /// Whether it has under it what it had, and so have those after it in the level.
  [[nodiscard]] bool is_sound(const MethodList& list) const noexcept {
    return lowest_change_ != nullptr && (list.holder != node_ || list.is_under(*lowest_change_));
  }

  void check_name(NameProbe probe, Search search) {
    for (Found upper; (upper = search.next_in_level(probe)) && !is_sound(*upper.list);)
      check(upper, search);
  }

  void check_list(const MethodList& list, const Search& below) {
    const Vector<NameId>& names = draft_.changed.sorted;
    if (!all_names_ && names.size() < list.methods().size()) {
      for (const NameId name : names) {
        if (const Method* method = list.find(NameProbe{name})) check({method, &list}, below);
      }
      return;
    }
    for (const Method& method : list.methods()) {
      if (all_names_ || std::ranges::binary_search(names, method.name))
        check({&method, &list}, below);
    }
  }

  void check(Found upper, Search below) {
    if (conflicts_.size() == limit_) return;
    const NameId name = upper.method->name;
    const Found lower = is_in_one_list(name, draft_.lock) ? Found{} : below.next(name);
    const MethodFlags flags = upper.method->flags;
    if (!lower) {
      if (flags.must_override && !node_->pair->is_protocol)
        conflicts_.push_back(nothing_under(upper));
    } else if (flags.hidden_override_fatal &&
               !(are_rivals(upper, lower, below) && is_settled(upper))) {
      conflicts_.push_back(hides(upper, lower, below));
    } else if (const Found peer = must_fit(upper, lower, below);
               peer && !signatures_fit(upper, peer)) {
      conflicts_.push_back(
          error(ErrorCode::signature_mismatch,
                "{}: {} is {}, but {}it would override {}, which is {}; give both one signature",
                upper.list->owner->describe(), name_of(upper), signature_of(upper),
                adopter_of(upper), seen_from(upper, peer), signature_of(peer)));
    }
  }

  /// A plugin's Objective-C methods may differ among themselves, so each answers to the first
  /// other method under it. `below` stands after `lower`.
  static Found must_fit(Found upper, Found lower, Search below) {
    if (!upper.method->key->is_foreign || upper.list->owner->file.empty()) return lower;
    while (lower && lower.method->key->is_foreign && lower.list->owner == upper.list->owner)
      lower = below.next(upper.method->name);
    return lower;
  }

  [[nodiscard]] bool signatures_fit(Found one, Found other) const {
    if (!one.method->key->is_foreign) std::swap(one, other);
    if (!other.method->key->is_foreign)
      return is_callable_as(*one.list, *one.method, *other.method->key);
    // The language allows any types, but a plugin that differs was built against other headers.
    const auto is_new_plugin = [this](const MethodList& list) {
      return !list.owner->file.empty() && is_arriving(list);
    };
    return (!is_new_plugin(*one.list) && !is_new_plugin(*other.list)) ||
           front_end()->agree(*one.list, *one.method, *other.list, *other.method);
  }

  static std::string signature_of(Found found) {
    const SelectorKey& key = *found.method->key;
    return key.is_foreign ? front_end()->signature_of(*found.list, *found.method)
                          : std::string{key.signature()};
  }

  /// Whether two protocol classes both bring the selector as new. `below` stands after `lower`.
  static bool are_rivals(Found upper, Found lower, Search below) {
    while (lower && !lower.method->flags.hidden_override_fatal)
      lower = below.next(upper.method->name);
    return lower && upper.list->holder != lower.list->holder &&
           upper.list->holder->pair->is_protocol && lower.list->holder->pair->is_protocol;
  }

  /// Whether the class, or a protocol that adopts `rival`'s, overrides it.
  [[nodiscard]] bool is_settled(Found rival) const {
    Search search{*node_, draft_.after()};
    for (Found above; (above = search.next(rival.method->name)).list != rival.list;) {
      const ClassNode& holder = *above.list->holder;
      if (above.method->flags.must_override &&
          holder.shape_in(draft_.after()).has_protocol(*rival.list->holder))
        return true;
    }
    return false;
  }

  void check_requirements(const ClassNode& protocol) {
    const MethodList& declaration = protocol.shape_in(draft_.after()).own();
    for (const Method& required : declaration.with_role(Role::requirement)) {
      const Found found = Search{*node_, draft_.after()}.next(required.name);
      if ((found && is_callable_as(*found.list, *found.method, *required.key)) ||
          conflicts_.size() == limit_)
        continue;
      conflicts_.push_back(
          error(ErrorCode::missing_requirement, "{}: protocol {} requires {} as {}, and {}",
                declaration.owner->describe(), quoted(protocol.pair->name()),
                node_->describe(required.key->name()), required.key->signature(),
                found ? fmt::format("the method from {} is {}", found.list->owner->describe(),
                                    signature_of(found))
                      : "the class would not have it; add the method along with the adoption, and "
                        "keep it"));
    }
  }

  /// Says in whose order a protocol class's method is being checked.
  [[nodiscard]] std::string adopter_of(Found found) const {
    return found.list->holder == node_ ? ""
                                       : fmt::format("in class {} ", quoted(node_->pair->name()));
  }

  [[nodiscard]] bool is_arriving(const MethodList& list) const {
    return std::ranges::any_of(draft_.arrivals, [&](const Arrival& arrival) {
      return arrival.patch->owner == list.owner;
    });
  }

  static std::string name_of(Found found) { return found.list->describe(*found.method); }

  /// `other` with its owner, named in full only if it is in another class than `subject`.
  static std::string seen_from(Found subject, Found other) {
    return fmt::format("{} from {}",
                       other.list->holder == subject.list->holder ? "the method" : name_of(other),
                       other.list->owner->describe());
  }

  [[nodiscard]] Error hides(Found upper, Found lower, Search below) const {
    if (are_rivals(upper, lower, below)) {
      return error(ErrorCode::accidental_override,
                   "{}: {}{} would hide {}; override it in that class to settle which one runs",
                   upper.list->owner->describe(), adopter_of(upper), name_of(upper),
                   seen_from(upper, lower));
    }
    const bool only_lower_arrives = is_arriving(*lower.list) && !is_arriving(*upper.list);
    if (lower.method->flags.must_override && lower.list->is_category &&
        lower.list->holder == upper.list->holder &&
        (only_lower_arrives || !below.next(lower.method->name))) {
      return error(ErrorCode::accidental_override,
                   "{}: the override of {} would be hidden by {}; rank it above that patch",
                   lower.list->owner->describe(), name_of(lower), seen_from(lower, upper));
    }
    if (only_lower_arrives) {
      return error(
          ErrorCode::accidental_override,
          "{}: {}{} would be hidden by {}, which was added as new; rename one, or replace that "
          "patch in the same change with one that uses .override",
          lower.list->owner->describe(), adopter_of(upper), name_of(lower),
          seen_from(lower, upper));
    }
    return error(
        ErrorCode::accidental_override, "{}: {}{} would hide {}; use {} if that is intended",
        upper.list->owner->describe(), adopter_of(upper), name_of(upper), seen_from(upper, lower),
        upper.list->holder->side == Side::meta ? ".class_override" : ".override");
  }

  [[nodiscard]] Error nothing_under(Found upper) const {
    if (!is_arriving(*upper.list) && node_->pair->born != draft_.version) {
      Search before{*node_, draft_.before()};
      before.skip_past(*upper.list, before);
      if (const Found lost = before.next(upper.method->name)) {
        return error(ErrorCode::nothing_to_override,
                     "{}: {}{} overrides {}, and would have nothing under it; remove the override "
                     "first, or in the same change",
                     upper.list->owner->describe(), adopter_of(upper), name_of(upper),
                     seen_from(upper, lost));
      }
    }
    return error(
        ErrorCode::nothing_to_override,
        "{}: {}{} has nothing under it to override; check the name, or use {} if it is new",
        upper.list->owner->describe(), adopter_of(upper), name_of(upper),
        upper.list->holder->side == Side::meta ? ".class_method" : ".method");
  }

  const Draft& draft_;
  std::size_t limit_;
  const ClassNode* node_ = nullptr;  // Being checked.
  const MethodList* lowest_change_ = nullptr;
  bool all_names_ = false;
  std::vector<Error> conflicts_;
};

}  // namespace

std::vector<Error> check_overrides(const Draft& draft, std::size_t limit) {
  std::vector<Error> conflicts = OverrideChecker{draft, limit}.run();
  for (const Arrival& arrival : draft.arrivals) {
    if (!arrival.spec->is_strict) continue;
    for (const std::string& line : unmarked_overrides(draft, arrival)) {
      if (conflicts.size() == limit) break;
      conflicts.push_back(
          error(ErrorCode::accidental_override,
                "{}, and the patch is strict; rename the method, or allow its overrides", line));
    }
  }
  return conflicts;
}

std::vector<std::string> unmarked_overrides(const Draft& draft, const Arrival& arrival) {
  std::vector<std::string> lines;
  for (const auto& list : arrival.patch->lists) {
    if (!list->is_category) continue;
    for (const Method& method : list->methods()) {
      if (!method.key->is_foreign) continue;
      Search below{*list->holder, draft.after()};
      below.skip_past(*list, below);
      if (const Found hidden = below.next(method.name)) {
        lines.push_back(fmt::format("{} from {} overrides {} from {}", list->describe(method),
                                    list->owner->describe(), hidden.list->describe(*hidden.method),
                                    hidden.list->owner->describe()));
      }
    }
  }
  return lines;
}

}  // namespace graft::detail
