#include "runtime/manifest/type_collector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "runtime/manifest/type_name.hpp"

namespace graft::manifest {
namespace {

// Real declarators nest a few levels. The limits end a cycle in a damaged file.
constexpr int max_nesting_depth = 256;
constexpr std::size_t max_unnamed_type_name_size = std::size_t{1} << 16U;

template <class Value>
void add_property(EntrySpec& entry, std::string_view member, std::string_view name,
                  const Value& value) {
  append_property(entry.properties, {member, name, fmt::to_string(value)});
}

void check_nesting_depth(int depth) {
  if (depth > max_nesting_depth) throw ManifestError{"has damaged debug information; rebuild it"};
}

std::string spell_array_bounds(Die array) {
  std::string bounds;
  for (const Die& range : array.get_children()) {
    // A bound of -1 wraps to 0, which is also the count of a flexible array member.
    const auto upper_bound = range.get_number(DW_AT_upper_bound);
    bounds += fmt::format(
        "[{}]", range.get_number(DW_AT_count).value_or(upper_bound ? *upper_bound + 1 : 0));
  }
  return bounds;
}

std::string spell_base_type(Die type) {
  // Clang names every complex type "complex".
  if (type.get_number(DW_AT_encoding) == std::uint64_t{DW_ATE_complex_float})
    return fmt::format("complex of {} bytes", type.get_number(DW_AT_byte_size).value_or(0));
  return canonicalize_type_name(type.get_name());
}

std::uint64_t get_member_offset(Die member) noexcept {
  if (const auto offset = member.get_number(DW_AT_data_member_location)) return *offset;
  return member.get_operand(DW_AT_data_member_location).value_or(0);
}

/// Returns the offset of a bit-field's lowest bit on a little-endian machine.
std::uint64_t get_bit_offset(Die member, std::uint64_t bit_size) noexcept {
  if (const auto offset = member.get_number(DW_AT_data_bit_offset)) return *offset;
  // The older attribute counts from the highest bit of the storage unit.
  const std::uint64_t unit_end =
      get_member_offset(member) + member.get_number(DW_AT_byte_size).value_or(0);
  return (unit_end * 8) - member.get_number(DW_AT_bit_offset).value_or(0) - bit_size;
}

/// Empty if it is unknown.
std::string get_source_file_name(Die type) {
  // libdw 0.188 fails an assertion when it is asked about a split unit.
  std::uint8_t unit_type = 0;
  dwarf_cu_info(type.get_handle()->cu, nullptr, &unit_type, nullptr, nullptr, nullptr, nullptr,
                nullptr);
  const bool is_split = unit_type == DW_UT_split_compile || unit_type == DW_UT_split_type;
  const char* path = is_split ? nullptr : dwarf_decl_file(type.get_handle());
  return path != nullptr ? std::filesystem::path{path}.filename().native() : "";
}

void describe_enumerators(Die type, EntrySpec& entry) {
  for (const Die& child : type.get_children()) {
    if (child.get_tag() != DW_TAG_enumerator) continue;
    // Both compilers write a negative value in a signed form, which libdw sign-extends.
    add_property(entry, child.get_name(), "value",
                 static_cast<std::int64_t>(child.get_number(DW_AT_const_value).value_or(0)));
  }
}

}  // namespace

void TypeCollector::add_root(EntrySpec root, Die type) {
  spell_type(type, {&root, root.name});
  entries_.push_back(std::move(root));
}

void TypeCollector::add_type(const NamedScope& scope) {
  if (!visited_scopes_.insert(&scope).second) return;
  for (const NamedScope::Definition& definition : scope.definitions)
    pending_types_.push_back({std::string{scope.name}, definition});
}

std::string TypeCollector::spell_type(Die type) { return spell_type(type, {nullptr, {}}); }

std::vector<EntrySpec> TypeCollector::collect_entries() && {
  while (!pending_types_.empty()) {
    const PendingType type = std::move(pending_types_.back());
    pending_types_.pop_back();
    EntrySpec entry = describe_type(type);
    // Most translation units repeat the previous one's definition.
    if (entries_.empty() || entries_.back().kind != entry.kind ||
        entries_.back().name != entry.name || entries_.back().properties != entry.properties ||
        entries_.back().passing != entry.passing ||
        entries_.back().source_file != entry.source_file) {
      entries_.push_back(std::move(entry));
    }
  }
  return std::move(entries_);
}

std::string TypeCollector::spell_type(Die type, Use use) {
  check_nesting_depth(++use.depth);
  type = strip_aliases(type);
  switch (type.get_tag()) {
    case 0:
      return "void";
    case DW_TAG_pointer_type:
      return spell_type(type.get_type(), use) + '*';
    case DW_TAG_reference_type:
      return spell_type(type.get_type(), use) + '&';
    case DW_TAG_rvalue_reference_type:
      return spell_type(type.get_type(), use) + "&&";
    case DW_TAG_array_type:
      return spell_type(type.get_type(), use) + spell_array_bounds(type);
    case DW_TAG_ptr_to_member_type:
      return fmt::format("{} {}::*", spell_type(type.get_type(), use),
                         spell_type(type.get_reference(DW_AT_containing_type), use));
    case DW_TAG_subroutine_type:
    case DW_TAG_subprogram:
      return spell_signature(type, use);
    default:
      return type.is_class_or_enumeration() ? spell_named_type(type, use) : spell_base_type(type);
  }
}

std::string TypeCollector::spell_named_type(Die type, const Use& use) {
  const NamedScope* scope = index_->find_scope(type);
  if (use.entry != nullptr && scope != nullptr) {
    use.entry->references.emplace_back(scope->name);
    add_type(*scope);
  } else if (use.entry != nullptr && use.unnamed_type_name.size() < max_unnamed_type_name_size) {
    use.entry->references.push_back(use.unnamed_type_name);
    if (visited_unnamed_types_.emplace(type.get_id(), use.unnamed_type_name).second)
      pending_types_.push_back({use.unnamed_type_name, {type, false}});
  }
  // Whether a typedef's name reaches the DWARF depends on the compiler.
  return scope != nullptr && !type.get_name().empty() ? std::string{scope->name} : "(unnamed)";
}

std::string TypeCollector::spell_signature(Die function, const Use& use) {
  const auto spell_part = [&](Die part, std::string_view role) {
    return spell_type(part.get_type(),
                      {use.entry, fmt::format("{} {}", use.unnamed_type_name, role), use.depth});
  };
  std::string parameters;
  int parameter_count = 0;
  for (const Die& child : function.get_children()) {
    if (child.get_tag() != DW_TAG_formal_parameter) continue;
    const std::string parameter = spell_part(child, fmt::format("parameter {}", ++parameter_count));
    if (child.has_attribute(DW_AT_artificial)) continue;
    parameters += parameters.empty() ? parameter : ", " + parameter;
  }
  return fmt::format("{}({})", spell_part(function, "result"), parameters);
}

std::string TypeCollector::spell_member_type(Die member, std::string_view name, EntrySpec& entry) {
  return spell_type(member, {&entry, fmt::format("{}::{}", entry.name, name)});
}

EntrySpec TypeCollector::describe_type(const PendingType& type) {
  const Die die = type.definition.die;
  EntrySpec entry;
  entry.name = type.name;
  if (is_internal_name(entry.name)) entry.source_file = get_source_file_name(die);
  if (die.is_class()) {
    describe_members(die, 0, entry, 0);
  } else {
    describe_enumerators(die, entry);
  }
  const bool is_library = is_library_name(entry.name);
  if (is_library) {
    entry.properties.clear();
    add_property(entry, "", "mode", type.definition.is_debug_mode ? "_GLIBCXX_DEBUG" : "default");
  }
  add_property(entry, "", "size", die.get_number(DW_AT_byte_size).value_or(0));
  if (!is_library && die.is_class()) {
    const AbiTraits traits = get_traits(die);
    add_property(entry, "", "alignment", traits.alignment);
    if (traits.has_virtual_destructor) add_property(entry, "", "destructor", "virtual");
    entry.passing = traits.passing;
  }
  return entry;
}

void TypeCollector::describe_members(Die type, std::uint64_t base_offset, EntrySpec& entry,
                                     int depth) {
  check_nesting_depth(depth);
  std::map<std::string, int> overload_counts;
  for (const Die& child : type.get_children()) {
    const int tag = child.get_tag();
    if (is_data_member(child)) {
      describe_data_member(child, base_offset, entry, depth);
    } else if (tag == DW_TAG_inheritance) {
      describe_base(child, entry);
    } else if (tag == DW_TAG_subprogram && is_virtual(child)) {
      describe_virtual_function(child, overload_counts, entry);
    } else if (tag == DW_TAG_template_type_parameter) {
      // Without a name of its own, such an argument is described where a member has its type.
      if (index_->find_scope(strip_aliases(child.get_type())) != nullptr ||
          !strip_aliases(child.get_type()).is_class_or_enumeration()) {
        spell_member_type(child.get_type(), child.get_name(), entry);
      }
    } else if (tag == DW_TAG_GNU_template_parameter_pack) {
      describe_members(child, 0, entry, depth + 1);
    }
  }
}

void TypeCollector::describe_data_member(Die member, std::uint64_t base_offset, EntrySpec& entry,
                                         int depth) {
  const std::string_view name = member.get_name();
  const std::uint64_t offset = base_offset + get_member_offset(member);
  if (name.empty()) {  // An anonymous union or struct, whose members belong to the enclosing class.
    const Die type = strip_aliases(member.get_type());
    if (type.is_class()) describe_members(type, offset, entry, depth + 1);
    return;
  }
  if (const auto bit_size = member.get_number(DW_AT_bit_size)) {
    add_property(entry, name, "bit offset", (base_offset * 8) + get_bit_offset(member, *bit_size));
    add_property(entry, name, "bit width", *bit_size);
  } else {
    add_property(entry, name, "offset", offset);
  }
  add_property(entry, name, "type", spell_member_type(member.get_type(), name, entry));
}

void TypeCollector::describe_base(Die base, EntrySpec& entry) {
  const std::string name = spell_member_type(base.get_type(), "(base)", entry);
  // The key has no template arguments, whose spelling may not be portable.
  const std::string member = fmt::format("(base {})", name.substr(0, name.find('<')));
  add_property(entry, member, "offset",
               is_virtual(base) ? "virtual" : fmt::to_string(get_member_offset(base)));
  add_property(entry, member, "type", name);
}

void TypeCollector::describe_virtual_function(Die function,
                                              std::map<std::string, int>& overload_counts,
                                              EntrySpec& entry) {
  std::string name{function.get_name()};
  if (name.starts_with('~')) return;  // Neither compiler gives a destructor's slot.
  if (name.starts_with("operator ")) name = "operator";  // Each spells the type in its own way.
  if (const int count = ++overload_counts[name]; count > 1) name += fmt::format(" #{}", count);
  add_property(entry, name, "vtable slot",
               function.get_operand(DW_AT_vtable_elem_location).value_or(0));
  add_property(entry, name, "type", spell_member_type(function, name, entry));
}

}  // namespace graft::manifest
