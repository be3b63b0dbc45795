#include "runtime/manifest/abi_traits.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

namespace graft::manifest {
namespace {

/// The special member functions that a class declares itself, by the Itanium C++ ABI's rule for
/// "non-trivial for the purposes of calls". Only g++'s DWARF needs it; clang states the result.
class SpecialMembers {
 public:
  SpecialMembers(const DebugIndex& index, Die type) noexcept
      : index_(&index), type_(type), name_(type.get_name().substr(0, type.get_name().find('<'))) {}

  void add_function(Die function) {
    if (function.has_attribute(DW_AT_artificial)) return;
    const std::string_view name = function.get_name();
    if (name.starts_with('~')) {
      destructors_.add(function);
      return;
    }
    if (name != name_ && name != "operator=") return;
    std::vector<Die> parameters;
    for (const Die& child : function.get_children()) {
      if (child.get_tag() != DW_TAG_formal_parameter) return;  // A template's instance.
      if (!child.has_attribute(DW_AT_artificial)) parameters.push_back(child);
    }
    if (parameters.empty()) return;
    const Die reference = strip_aliases(parameters.front().get_type());
    const bool is_move = reference.get_tag() == DW_TAG_rvalue_reference_type;
    if ((!is_move && reference.get_tag() != DW_TAG_reference_type) ||
        index_->find_scope(strip_aliases(reference.get_type())) != index_->find_scope(type_)) {
      return;
    }
    if (name != name_) {
      has_move_assignment_ |= is_move;
    } else if (parameters.size() > 1) {
      may_have_default_arguments_ = true;
    } else {
      (is_move ? move_constructors_ : copy_constructors_).add(function);
    }
  }

  /// `of_parts` is how the members and bases are passed.
  [[nodiscard]] Passing get_passing(Passing of_parts) const noexcept {
    bool is_ambiguous = may_have_default_arguments_;
    for (const Overloads& overloads : {destructors_, copy_constructors_, move_constructors_}) {
      // DWARF has no `requires` clauses, so it does not say which overload applies.
      if (overloads.has_user_provided && !overloads.has_defaulted) return Passing::by_reference;
      is_ambiguous |= overloads.has_user_provided;
    }
    const bool has_deleted = copy_constructors_.has_deleted || move_constructors_.has_deleted;
    const bool has_defaulted = copy_constructors_.has_defaulted || move_constructors_.has_defaulted;
    if (is_ambiguous || (has_deleted && has_defaulted && of_parts != Passing::by_value))
      return Passing::unknown;
    return (has_deleted || has_move_assignment_) && !has_defaulted ? Passing::by_reference
                                                                   : of_parts;
  }

 private:
  struct Overloads {
    void add(Die function) noexcept {
      if (function.has_attribute(DW_AT_deleted)) {
        has_deleted = true;
      } else if (function.get_number(DW_AT_defaulted) == std::uint64_t{DW_DEFAULTED_in_class}) {
        has_defaulted = true;
      } else {
        has_user_provided = true;
      }
    }

    bool has_deleted = false;
    bool has_defaulted = false;
    bool has_user_provided = false;
  };

  const DebugIndex* index_;
  Die type_;
  std::string_view name_;
  Overloads destructors_;
  Overloads copy_constructors_;
  Overloads move_constructors_;
  bool has_move_assignment_ = false;
  bool may_have_default_arguments_ = false;
};

Passing combine_passing(Passing left, Passing right) noexcept {
  if (left == Passing::by_reference || right == Passing::by_reference) return Passing::by_reference;
  return left == right ? left : Passing::unknown;
}

std::uint64_t get_scalar_alignment(Die type) noexcept {
  Dwarf_Word size = sizeof(void*);
  if (type.get_tag() == DW_TAG_ptr_to_member_type) return size;
  dwarf_aggregate_size(type.get_handle(), &size);
  return type.get_number(DW_AT_encoding) == std::uint64_t{DW_ATE_complex_float} ? size / 2 : size;
}

}  // namespace

Die strip_aliases(Die type) noexcept {
  // The bound ends a cycle in a damaged file.
  for (int depth = 0; depth < 1024; ++depth) {
    switch (type.get_tag()) {
      case DW_TAG_typedef:
      case DW_TAG_template_alias:
      case DW_TAG_const_type:
      case DW_TAG_volatile_type:
      case DW_TAG_restrict_type:
      case DW_TAG_atomic_type:
        type = type.get_type();
        break;
      default:
        return type;
    }
  }
  return {};
}

bool is_data_member(Die die) noexcept {
  return die.get_tag() == DW_TAG_member && !die.has_attribute(DW_AT_declaration) &&
         !die.get_name().starts_with("_vptr");
}

bool is_virtual(Die die) noexcept { return die.get_number(DW_AT_virtuality).value_or(0) != 0; }

AbiTraits AbiTraitsCache::get_traits(Die type) {
  type = index_->find_definition(strip_aliases(type));
  const bool is_array =
      type.get_tag() == DW_TAG_array_type && !type.has_attribute(DW_AT_GNU_vector);
  if (!is_array && !type.is_class()) return {.alignment = get_scalar_alignment(type)};
  // The entry is there before the recursion, which ends a cycle in a damaged file.
  const auto [entry, is_new] = traits_by_die_.try_emplace(type.get_id());
  AbiTraits& traits = entry->second;
  if (is_new) traits = is_array ? get_traits(type.get_type()) : compute_class_traits(type);
  return traits;
}

AbiTraits AbiTraitsCache::compute_class_traits(Die type) {
  if (type.has_attribute(DW_AT_declaration)) return {.passing = Passing::unknown};
  AbiTraits traits{.alignment = type.get_number(DW_AT_alignment).value_or(1)};
  SpecialMembers special_members{*index_, type};
  for (const Die& child : type.get_children()) {
    traits.is_polymorphic |= is_virtual(child);
    const bool is_base = child.get_tag() == DW_TAG_inheritance;
    if (child.get_tag() == DW_TAG_subprogram) {
      traits.has_virtual_destructor |= is_virtual(child) && child.get_name().starts_with('~');
      special_members.add_function(child);
    } else if (is_base || is_data_member(child)) {
      const AbiTraits part = get_traits(child.get_type());
      traits.alignment = std::max(
          {traits.alignment, part.alignment, child.get_number(DW_AT_alignment).value_or(1)});
      traits.passing = combine_passing(traits.passing, part.passing);
      traits.has_virtual_destructor |= is_base && part.has_virtual_destructor;
      traits.is_polymorphic |= is_base && part.is_polymorphic;
    }
  }
  if (traits.is_polymorphic) traits.alignment = std::max(traits.alignment, alignof(void*));
  if (const auto convention = type.get_number(DW_AT_calling_convention)) {
    traits.passing = *convention == DW_CC_pass_by_value ? Passing::by_value : Passing::by_reference;
  } else {
    traits.passing =
        traits.is_polymorphic ? Passing::by_reference : special_members.get_passing(traits.passing);
  }
  return traits;
}

}  // namespace graft::manifest
