#include "runtime/manifest/debug_index.hpp"

#include <algorithm>
#include <utility>

#include "runtime/manifest/type_name.hpp"

namespace graft::manifest {
namespace {

// Clang marks Objective-C classes with it. Their layout is settled at run time.
constexpr unsigned apple_runtime_class_attribute = 0x3fe6;

bool has_external_linkage(Die die) noexcept {
  return dwarf_hasattr_integrate(die.get_handle(), DW_AT_external) != 0;
}

bool has_thread_local_location(Die variable) noexcept {
  Dwarf_Attribute attribute;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(variable.get_handle(), DW_AT_location, &attribute), &operations,
                        &count) != 0 ||
      count != 2) {
    return false;
  }
  return operations[1].atom == DW_OP_form_tls_address ||
         operations[1].atom == DW_OP_GNU_push_tls_address;
}

void add_definition(NamedScope& scope, const NamedScope::Definition& definition) {
  // Of a library type only the size is compared, so one definition of each size is enough.
  const auto is_equivalent = [&](const NamedScope::Definition& other) {
    return other.is_debug_mode == definition.is_debug_mode &&
           other.die.get_number(DW_AT_byte_size) == definition.die.get_number(DW_AT_byte_size);
  };
  if (!scope.is_library || std::ranges::none_of(scope.definitions, is_equivalent))
    scope.definitions.push_back(definition);
}

}  // namespace

DebugIndex::DebugIndex(Dwarf* dwarf, const std::unordered_set<std::uint64_t>& function_addresses)
    : function_addresses_(&function_addresses),
      local_scope_(&intern_scope(std::string{local_scope})) {
  NamedScope& global_scope = intern_scope("");
  Dwarf_CU* unit = nullptr;
  std::uint8_t unit_type = 0;
  Dwarf_Die unit_die;
  Dwarf_Die split_die;
  while (dwarf != nullptr &&
         dwarf_get_units(dwarf, unit, &unit, nullptr, &unit_type, &unit_die, &split_die) == 0) {
    index_children(Die{unit_type == DW_UT_skeleton ? split_die : unit_die}, {&global_scope});
  }
}

const NamedScope* DebugIndex::find_scope(Die type) const {
  const auto found = scopes_by_die_.find(type.get_id());
  return found != scopes_by_die_.end() ? found->second : nullptr;
}

const NamedScope* DebugIndex::find_scope(const std::string& canonical_name) const {
  const auto found = scopes_.find(canonical_name);
  return found != scopes_.end() ? &found->second : nullptr;
}

Die DebugIndex::find_definition(Die type) const {
  if (!type.has_attribute(DW_AT_declaration)) return type;
  const NamedScope* scope = find_scope(type);
  return scope != nullptr && !scope->definitions.empty() ? scope->definitions.front().die : type;
}

const DebugIndex::Variable* DebugIndex::find_variable(std::uint64_t address,
                                                      bool is_thread_local) const {
  const auto& variables = is_thread_local ? thread_local_variables_ : variables_;
  const auto found = variables.find(address);
  return found != variables.end() ? &found->second : nullptr;
}

Die DebugIndex::find_function(std::uint64_t address) const {
  const auto found = functions_.find(address);
  return found != functions_.end() ? found->second : Die{};
}

void DebugIndex::index_children(Die parent, const Context& context) {
  for (const Die& child : parent.get_children()) {
    switch (child.get_tag()) {
      case DW_TAG_namespace:
        index_namespace(child, context);
        break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type:
      case DW_TAG_enumeration_type:
        index_type(child, child.get_name(), context);
        break;
      case DW_TAG_typedef:
        index_typedef(child, context);
        break;
      case DW_TAG_subprogram:
        index_function(child);
        break;
      case DW_TAG_lexical_block:
        index_children(child, context);
        break;
      case DW_TAG_variable:
        index_variable(child, context);
        break;
      default:
        break;
    }
  }
}

void DebugIndex::index_namespace(Die die, Context context) {
  const std::string_view name = die.get_name();
  if (name == "__debug") {
    context.is_debug_mode = true;
  } else if (name != "__cxx11") {
    context.scope = &intern_child(*context.scope, name.empty() ? anonymous_scope : name);
  }
  index_children(die, context);
}

void DebugIndex::index_type(Die die, std::string_view name, Context context) {
  // With type units, clang leaves the name out of the stub that holds a class's nested types.
  if (name.empty()) name = die.get_reference(DW_AT_signature).get_name();
  if (!name.empty()) {
    const auto declared = scopes_by_die_.find(die.get_reference(DW_AT_specification).get_id());
    context.scope =
        declared != scopes_by_die_.end() ? declared->second : &intern_child(*context.scope, name);
    scopes_by_die_.emplace(die.get_id(), context.scope);
    if (!die.has_attribute(DW_AT_declaration) && !die.has_attribute(DW_AT_signature) &&
        !die.has_attribute(apple_runtime_class_attribute)) {
      add_definition(*context.scope, {die, context.is_debug_mode});
    }
  }
  if (die.is_class()) index_children(die, context);
}

// In `typedef struct {...} Quote;` the typedef names the class for linkage. A library's alias of a
// template argument, such as `value_type`, does not.
void DebugIndex::index_typedef(Die die, const Context& context) {
  if (context.scope->is_library || context.scope->name.contains('<')) return;
  const Die type = die.get_type();
  if (type.is_class_or_enumeration() && type.get_name().empty() && find_scope(type) == nullptr)
    index_type(type, die.get_name(), context);
}

void DebugIndex::index_function(Die die) {
  if (!function_addresses_->empty() && !die.has_attribute(DW_AT_declaration)) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t offset = 0;
         (offset = dwarf_ranges(die.get_handle(), offset, &base, &start, &end)) > 0;) {
      if (function_addresses_->contains(start)) functions_.emplace(start, die);
    }
  }
  if (dwarf_haschildren(die.get_handle()) > 0)
    index_children(die, {local_scope_, false, has_external_linkage(die)});
}

void DebugIndex::index_variable(Die die, const Context& context) {
  const auto address = die.get_operand(DW_AT_location);
  if (!address) return;
  (has_thread_local_location(die) ? thread_local_variables_ : variables_)
      .emplace(*address,
               Variable{die, context.is_in_external_function || has_external_linkage(die)});
}

NamedScope& DebugIndex::intern_scope(std::string name) {
  const auto [entry, is_new] = scopes_.try_emplace(std::move(name));
  if (is_new) {
    entry->second.name = entry->first;
    entry->second.is_library = is_library_name(entry->first + "::");
  }
  return entry->second;
}

NamedScope& DebugIndex::intern_child(NamedScope& parent, std::string_view name) {
  NamedScope*& child = parent.children[name];
  if (child == nullptr) {
    child = &intern_scope(std::string{parent.name} + (parent.name.empty() ? "" : "::") +
                          canonicalize_type_name(name));
  }
  return *child;
}

}  // namespace graft::manifest
