#include "runtime/manifest/compare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "runtime/manifest/type_name.hpp"

namespace graft::manifest {
namespace {

constexpr std::size_t max_reported_differences = 4;

/// Properties by member and name. Several bases can have one key.
using PropertyMap = std::multimap<std::pair<std::string_view, std::string_view>, std::string_view>;

PropertyMap index_properties(const std::vector<Property>& properties) {
  PropertyMap map;
  for (const Property& property : properties)
    map.emplace(std::pair{property.member, property.name}, property.value);
  return map;
}

bool have_equal_passing(const Manifest::Entry& left, const Manifest::Entry& right) noexcept {
  return left.passing == right.passing || left.passing == Passing::unknown ||
         right.passing == Passing::unknown;
}

bool are_from_different_files(const Manifest::Entry& left, const Manifest::Entry& right) noexcept {
  return !left.source_file.empty() && !right.source_file.empty() &&
         left.source_file != right.source_file;
}

std::string_view describe_passing(Passing passing) noexcept {
  return passing == Passing::by_value ? "by value (trivial copy and destructor)" : "by reference";
}

bool may_be_equal(const Property& property, std::string_view other_value) noexcept {
  return property.value == other_value ||
         (property.name == "type" &&
          (!is_portable_name(property.value) || !is_portable_name(other_value)));
}

}  // namespace

std::vector<Manifest::Index> visit_reachable(const Manifest& manifest, Manifest::Index root,
                                             std::vector<bool>& is_visited) {
  is_visited.resize(manifest.get_entry_count());
  std::vector<Manifest::Index> reached;
  std::vector<Manifest::Index> references{root};
  for (std::size_t next = 0;; ++next) {
    for (const Manifest::Index index : references) {
      if (!is_visited[index]) reached.push_back(index);
      is_visited[index] = true;
    }
    if (next == reached.size()) return reached;
    references.clear();
    manifest.append_references(reached[next], references);
  }
}

Comparison::Comparison(const Manifest& plugin, const Manifest& other, std::string_view other_label,
                       bool is_earlier_build)
    : plugin_(&plugin),
      other_(&other),
      other_label_(other_label),
      is_earlier_build_(is_earlier_build) {}

void Comparison::compare_common_root(Manifest::Index root) {
  const Manifest::Entry entry = plugin_->get_entry(root);
  const Manifest::IndexRange others = other_->find_entries(entry.kind, entry.name);
  if (others.empty()) return;
  if (entry.kind == EntryKind::variable) {
    if (entry.location.is_rebindable == 0) return;  // The plugin keeps its own.
    compare_variable(entry, other_->get_entry(others.front()));
  }
  compare_reachable(*plugin_, root, true);
}

void Comparison::compare_with_host() {
  constexpr std::array marked_kinds{EntryKind::state_type, EntryKind::signature,
                                    EntryKind::named_state};
  for (const EntryKind kind : marked_kinds) {
    for (const Manifest::Index root : plugin_->find_entries(kind)) compare_common_root(root);
  }
  for (const EntryKind kind : {EntryKind::type_info, EntryKind::variable}) {
    for (const Manifest::Index root : plugin_->find_entries(kind)) compare_common_root(root);
  }
  for (const Manifest::Index imported : plugin_->find_entries(EntryKind::imported)) {
    const std::string_view symbol = plugin_->get_entry(imported).name;
    for (const Manifest::Index root : other_->find_entries(EntryKind::exported, symbol))
      compare_reachable(*other_, root, false);
  }
  // A root that is the plugin's own can still lead to the host's types.
  for (const EntryKind kind : marked_kinds) {
    for (const Manifest::Index root : plugin_->find_entries(kind))
      compare_reachable(*plugin_, root, false);
  }
}

std::string Comparison::describe_differences() const {
  const std::size_t count = std::min(differences_.size(), max_reported_differences);
  return fmt::format("{}{}", fmt::join(std::span{differences_}.first(count), "; "),
                     count < differences_.size() ? "; and more" : "");
}

void Comparison::compare_reachable(const Manifest& source, Manifest::Index root,
                                   bool includes_internal) {
  auto& is_visited = &source == plugin_ ? is_visited_in_plugin_ : is_visited_in_other_;
  for (const Manifest::Index index : visit_reachable(source, root, is_visited)) {
    const Manifest::Entry entry = source.get_entry(index);
    if (differences_.size() > max_reported_differences) return;
    if (entry.kind == EntryKind::type && (includes_internal || !is_internal_name(entry.name)))
      compare_definitions(entry.name);
  }
}

// Each of the plugin's definitions must equal one of the other module's. An internal name may stand
// for unrelated types in one module, so for those one equal pair is enough.
void Comparison::compare_definitions(std::string_view name) {
  const Manifest::IndexRange others = other_->find_entries(EntryKind::type, name);
  if (others.empty()) return;
  std::vector<std::string> first_mismatch;
  for (const Manifest::Index index : plugin_->find_entries(EntryKind::type, name)) {
    const Manifest::Entry ours = plugin_->get_entry(index);
    std::vector<std::string> differences;
    for (const Manifest::Index other : others) {
      const Manifest::Entry theirs = other_->get_entry(other);
      if (!is_earlier_build_ && are_from_different_files(ours, theirs)) continue;
      differences = list_differences(name, ours, theirs);
      if (!differences.empty()) continue;
      if (is_internal_name(name)) return;
      break;
    }
    if (first_mismatch.empty()) first_mismatch = std::move(differences);
  }
  for (std::string& difference : first_mismatch) {
    if (!std::ranges::contains(differences_, difference))
      differences_.push_back(std::move(difference));
  }
}

void Comparison::compare_variable(const Manifest::Entry& variable, const Manifest::Entry& other) {
  const auto add_difference = [&](std::string_view ours, std::string_view theirs) {
    differences_.push_back(fmt::format("variable {}: {} in {}, {} in the plugin",
                                       demangle_symbol(variable.name), theirs, other_label_, ours));
  };
  const auto describe_storage = [](const Manifest::Entry& entry) {
    return entry.location.is_thread_local != 0 ? "thread_local" : "static";
  };
  if (variable.location.is_thread_local != other.location.is_thread_local)
    add_difference(describe_storage(variable), describe_storage(other));
  // A module without debug information for the variable has no properties for it.
  if (variable.properties != other.properties && !variable.properties.empty() &&
      !other.properties.empty()) {
    differences_.append_range(
        list_differences("variable " + demangle_symbol(variable.name), variable, other));
  }
}

std::vector<std::string> Comparison::list_differences(std::string_view name,
                                                      const Manifest::Entry& ours,
                                                      const Manifest::Entry& theirs) const {
  std::vector<std::string> differences;
  if (ours.properties == theirs.properties && have_equal_passing(ours, theirs)) return differences;

  // One difference for each member, and at most one more than is reported.
  std::set<std::string_view> reported_members;
  const auto add_difference = [&](const Property& property, std::string_view text) {
    if (differences.size() > max_reported_differences ||
        !reported_members.insert(property.member).second) {
      return;
    }
    differences.push_back(fmt::format("{}{}{}: {}", name,
                                      property.member.empty() ? "" : "::", property.member, text));
  };
  const std::vector<Property> their_properties = parse_properties(theirs.properties);
  PropertyMap unmatched = index_properties(their_properties);
  std::vector<std::pair<Property, std::string>> type_differences;
  for (const Property& property : parse_properties(ours.properties)) {
    const std::pair key{property.member, property.name};
    const auto match = unmatched.lower_bound(key);
    std::string text;
    if (match == unmatched.end() || match->first != key) {
      text = fmt::format("absent from {}, {} {} in the plugin", other_label_, property.name,
                         property.value);
    } else {
      if (!may_be_equal(property, match->second)) {
        text = fmt::format("{} {} in {}, {} in the plugin", property.name, match->second,
                           other_label_, property.value);
      }
      unmatched.erase(match);
    }
    if (text.empty()) continue;
    if (property.member.empty()) {
      type_differences.emplace_back(property, std::move(text));  // A member's is more precise.
    } else {
      add_difference(property, text);
    }
  }
  for (const Property& property : their_properties) {
    if (!unmatched.contains({property.member, property.name})) continue;
    add_difference(property, fmt::format("{} {} in {}, absent from the plugin", property.name,
                                         property.value, other_label_));
  }
  for (const auto& [property, text] : type_differences) add_difference(property, text);
  if (!have_equal_passing(ours, theirs)) {
    add_difference(
        {}, fmt::format("passed {} in {}, {} in the plugin", describe_passing(theirs.passing),
                        other_label_, describe_passing(ours.passing)));
  }
  return differences;
}

}  // namespace graft::manifest
