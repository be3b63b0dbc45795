#include "tests/runtime/commit/model.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <sstream>
#include <utility>

namespace graft::test::model {
namespace {

using Action = Step::Action;
using Kind = Part::Kind;

constexpr long missing = -1;

bool has_step(const Steps& steps, Action action, const std::string& name) {
  return std::ranges::any_of(
      steps, [&](const Step& step) { return step.action == action && step.patch.name == name; });
}

char sign_of(Side side) { return side == Side::meta ? '+' : '-'; }

void print(std::ostream& out, const Part& part) {
  constexpr std::array verbs{" define ", " protocol ", " extend "};
  out << verbs.at(static_cast<std::size_t>(part.kind)) << part.class_name;
  if (!part.superclass.empty()) out << ':' << part.superclass;
  out << describe(part.flags);
  for (const std::string& protocol : part.adopts) out << " <" << protocol << '>';
  for (const Method& method : part.required)
    out << " require " << sign_of(method.side) << method.selector;
  for (const Method& method : part.methods) {
    out << ' ' << sign_of(method.side) << method.selector << (method.overrides ? "(override)" : "")
        << (method.takes_any_self ? "(any)" : "");
  }
  out << ';';
}

/// A protocol that comes up several times counts once, at its place farthest from the receiver.
std::vector<Stop> without_repeats(const std::vector<Stop>& stops) {
  std::vector<Stop> kept;
  for (Stop stop : stops) {
    const auto nearer =
        std::ranges::find_if(kept, [&](const Stop& other) { return other.has_holder_of(stop); });
    if (nearer != kept.end()) {
      stop.has_moved_up = nearer->has_moved_up || nearer->level != stop.level;
      kept.erase(nearer);
    }
    kept.push_back(stop);
  }
  return kept;
}

}  // namespace

std::string answer(std::span<const Match> matches) {
  std::string places;
  for (const Match& match : matches) {
    places += match.patch->label + sign_of(match.method->side) + match.part->class_name;
    if (!match.method->overrides) return places;
    places += ' ';
  }
  return places.empty() ? unknown_selector : no_next_method;
}

std::string describe(Flags flags) {
  return std::string{flags.categories ? "" : " no-categories"} +
         (flags.protocol_classes ? "" : " no-protocol-classes") +
         (flags.protocol_categories ? "" : " no-protocol-categories") +
         (flags.superclass ? "" : " no-superclass");
}

std::string describe(const Steps& steps) {
  constexpr std::array verbs{"apply ", "replace ", "remove "};
  std::ostringstream out;
  for (const auto& [action, patch] : steps) {
    out << verbs.at(static_cast<std::size_t>(action)) << patch.name;
    if (action != Action::remove) {
      for (const std::string& other : patch.above) out << " above " << other;
      for (const std::string& other : patch.below) out << " below " << other;
      for (const Part& part : patch.parts) print(out, part);
    }
    out << '\n';
  }
  return out.str();
}

bool World::commit(const Steps& steps) {
  World after = *this;
  std::set<std::string> brought;
  for (const Step& step : steps) {
    if (brought.contains(step.patch.name) || !after.take(step)) return false;
    if (step.action != Action::remove) brought.insert(step.patch.name);
  }
  if (!after.has_sound_classes() || !after.has_sound_methods() || strands_a_patch(steps, after)) {
    return false;
  }
  *this = std::move(after);
  return true;
}

bool World::take(const Step& step) {
  const Patch& patch = step.patch;
  long rank = rank_of(patch.name);
  if ((rank == missing) != (step.action == Action::apply)) return false;
  if (rank != missing) patches_.erase(patches_.begin() + rank);
  if (step.action == Action::remove) return true;

  // The places at which the patch could be inserted. A replace may name patches that have gone.
  long lowest = 0;
  auto highest = std::ssize(patches_);
  for (const std::string& other : patch.above) {
    if (rank_of(other) == missing && step.action == Action::apply) return false;
    lowest = std::max(lowest, rank_of(other) + 1);
  }
  for (const std::string& other : patch.below) {
    if (rank_of(other) == missing && step.action == Action::apply) return false;
    if (rank_of(other) != missing) highest = std::min(highest, rank_of(other));
  }
  if (rank == missing) rank = patch.below.empty() && !patch.above.empty() ? lowest : highest;
  if (rank < lowest || rank > highest) return false;
  patches_.insert(patches_.begin() + rank, patch);
  return true;
}

long World::rank_of(const std::string& name) const {
  const auto found = std::ranges::find(patches_, name, &Patch::name);
  return found != patches_.end() ? found - patches_.begin() : missing;
}

const Part* World::definition_of(const std::string& class_name) const {
  for (const Patch& patch : patches_) {
    for (const Part& part : patch.parts) {
      if (!part.is_category() && part.class_name == class_name) return &part;
    }
  }
  return nullptr;
}

// Each name has one definition, and each category has something to extend.
bool World::has_sound_classes() const {
  for (const Patch& patch : patches_) {
    for (const Part& part : patch.parts) {
      const Part* definition = definition_of(part.class_name);
      if (part.is_category() ? definition == nullptr
                             : definition != &part || !has_sound_ancestry(part, {})) {
        return false;
      }
    }
  }
  return true;
}

// Superclasses are classes, what is adopted is a protocol, and neither leads round in a circle.
bool World::has_sound_ancestry(const Part& definition, std::set<const Part*> heirs) const {
  if (!heirs.insert(&definition).second) return false;
  const auto is_sound = [&](const std::string& name, Kind kind) {
    const Part* parent = definition_of(name);
    return parent != nullptr && parent->kind == kind && has_sound_ancestry(*parent, heirs);
  };
  for (const auto& [patch, part] : parts_of(definition.class_name)) {
    for (const std::string& name : part->adopts) {
      if (!is_sound(name, Kind::protocol)) return false;
    }
  }
  return definition.superclass.empty() || is_sound(definition.superclass, Kind::definition);
}

bool World::has_sound_methods() const {
  std::set<std::pair<Side, std::string>> messages;
  for (const Patch& patch : patches_) {
    for (const Part& part : patch.parts) {
      for (const Method& method : part.methods) messages.emplace(method.side, method.selector);
    }
  }
  for (const std::string& name : class_names()) {
    const Part& definition = *definition_of(name);
    if (definition.kind == Kind::definition && !meets_requirements(definition)) return false;
    for (const auto& [side, selector] : messages) {
      if (!has_sound_overrides(definition, side, selector)) return false;
    }
  }
  return true;
}

// At a class's own level, a method has another under it exactly if it says that it overrides. A
// protocol by itself is checked among its own lists, and its adopters supply what it overrides.
bool World::has_sound_overrides(const Part& definition, Side side,
                                const std::string& selector) const {
  const bool is_protocol = definition.kind == Kind::protocol;
  const Matches order =
      search(definition.class_name, side, selector, {.protocol_classes = !is_protocol});
  for (std::size_t index = 0; index < order.size() && order[index].stop.level == 0; ++index) {
    const bool is_last = index + 1 == order.size();
    if (order[index].method->overrides ? is_last && !is_protocol
                                       : !is_last && !is_settled_rivalry(order, index)) {
      return false;
    }
  }
  return true;
}

// The next new method under `upper` is another protocol's, and an adopter of `upper`'s overrides.
bool World::is_settled_rivalry(const Matches& order, std::size_t upper) const {
  const Stop& first = order[upper].stop;
  std::size_t lower = upper + 1;
  while (lower < order.size() && order[lower].method->overrides) ++lower;
  if (lower == order.size()) return false;
  const Stop& second = order[lower].stop;
  if (!first.is_protocol() || !second.is_protocol() || first.has_holder_of(second)) return false;
  return std::ranges::any_of(std::span{order}.first(upper), [&](const Match& above) {
    return above.method->overrides &&
           std::ranges::contains(protocols_of(*above.stop.holder), first.holder, &Stop::holder);
  });
}

bool World::meets_requirements(const Part& definition) const {
  for (const Stop& protocol : protocols_of(definition)) {
    for (const Method& method : protocol.holder->required) {
      if (search(definition.class_name, method.side, method.selector).empty()) return false;
    }
  }
  return true;
}

std::set<std::string> World::survivors(const Steps& steps, const World& after) const {
  std::set<std::string> names;
  for (const Patch& patch : patches_) {
    if (has_step(steps, Action::remove, patch.name)) continue;
    for (const Part& part : patch.parts) {
      if (!part.is_category() && after.definition_of(part.class_name) != nullptr) {
        names.insert(part.class_name);
      }
    }
  }
  return names;
}

// A patch that stays is attached to classes, and a new class of the same name will not do.
bool World::strands_a_patch(const Steps& steps, const World& after) const {
  const std::set<std::string> kept = survivors(steps, after);
  for (const Patch& patch : patches_) {
    if (has_step(steps, Action::remove, patch.name) || has_step(steps, Action::replace, patch.name))
      continue;
    for (const Part& part : patch.parts) {
      const std::string& needed = part.is_category() ? part.class_name : part.superclass;
      if (!needed.empty() && !kept.contains(needed)) return true;
      for (const std::string& protocol : part.adopts) {
        if (!kept.contains(protocol)) return true;
      }
    }
  }
  return false;
}

// One class's categories, highest rank first, and then its own list.
std::vector<World::Owned> World::parts_of(const std::string& class_name) const {
  std::vector<Owned> parts;
  for (const bool is_category : {true, false}) {
    for (const Patch& patch : patches_ | std::views::reverse) {
      for (const Part& part : patch.parts) {
        if (part.class_name == class_name && part.is_category() == is_category)
          parts.emplace_back(&patch, &part);
      }
    }
  }
  return parts;
}

// Last adopted first, each followed by its own. There may be repeats.
std::vector<Stop> World::protocols_of(const Part& definition) const {
  std::vector<Stop> protocols;
  for (const auto& [patch, part] : parts_of(definition.class_name)) {
    for (const std::string& name : part->adopts | std::views::reverse) {
      protocols.push_back({.holder = definition_of(name), .adopter = part});
      std::ranges::copy(protocols_of(*definition_of(name)), std::back_inserter(protocols));
    }
  }
  return protocols;
}

std::vector<Stop> World::stops(const Part& start, Side side, Flags allowed) const {
  std::vector<Stop> order;
  const Part* holder = &start;
  for (int level = 0; holder != nullptr; ++level) {
    const auto is_on = [&](bool Flags::* flag) { return holder->flags.*flag && allowed.*flag; };
    order.push_back({holder, side, level, is_on(&Flags::categories)});
    if (is_on(&Flags::protocol_classes)) {
      for (const Stop& protocol : protocols_of(*holder)) {
        order.push_back(
            {protocol.holder, side, level, is_on(&Flags::protocol_categories), protocol.adopter});
      }
    }
    if (!is_on(&Flags::superclass)) break;
    if (holder->kind == Kind::definition && holder->superclass.empty() && side == Side::meta) {
      side = Side::instance;  // A root class is its metaclass's superclass.
    } else {
      holder = definition_of(holder->superclass);
    }
  }
  return without_repeats(order);
}

Matches World::search(const std::string& class_name, Side side, const std::string& selector,
                      Flags allowed) const {
  Matches matches;
  for (const Stop& stop : stops(*definition_of(class_name), side, allowed)) {
    for (const auto& [patch, part] : parts_of(stop.holder->class_name)) {
      if (part->is_category() && !stop.with_categories) continue;
      for (const Method& method : part->methods) {
        if (method.side != stop.side || method.selector != selector) continue;
        if (method.side == side || method.takes_any_self)
          matches.push_back({stop, patch, part, &method});
      }
    }
  }
  return matches;
}

Steps World::as_steps() const {
  Steps steps;
  for (const Patch& patch : patches_) {
    steps.push_back({Action::apply, {patch.name, patch.label, patch.parts, {}, {}}});
  }
  return steps;
}

std::vector<std::string> World::patch_names() const {
  std::vector<std::string> names;
  std::ranges::transform(patches_, std::back_inserter(names), &Patch::name);
  return names;
}

std::set<std::string> World::class_names() const {
  std::set<std::string> names;
  for (const Patch& patch : patches_) {
    for (const Part& part : patch.parts) names.insert(part.class_name);
  }
  return names;
}

}  // namespace graft::test::model
