// A DWARF debugging information entry (DIE), as a value with checked accessors over libdw.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace graft::manifest {

/// Valid while its Dwarf handle is open. The null Die has no tag or attributes; as a type it is
/// `void`. Only the members that say so follow DW_AT_specification and DW_AT_abstract_origin.
class Die {
 public:
  class ChildIterator;
  class ChildRange;

  Die() noexcept = default;
  explicit Die(Dwarf_Die die) noexcept : die_(die) {}

  explicit operator bool() const noexcept { return die_.addr != nullptr; }

  /// Identifies the entry among all that its Dwarf handle has.
  [[nodiscard]] const void* get_id() const noexcept { return die_.addr; }
  [[nodiscard]] Dwarf_Die* get_handle() const noexcept { return *this ? &die_ : nullptr; }
  [[nodiscard]] int get_tag() const noexcept { return *this ? dwarf_tag(&die_) : 0; }

  [[nodiscard]] bool is_class() const noexcept {
    const int tag = get_tag();
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
  }

  [[nodiscard]] bool is_class_or_enumeration() const noexcept {
    return is_class() || get_tag() == DW_TAG_enumeration_type;
  }

  [[nodiscard]] bool has_attribute(unsigned name) const noexcept {
    return *this && dwarf_hasattr(&die_, name) != 0;
  }

  /// Follows origins. Empty if there is none.
  [[nodiscard]] std::string_view get_name() const noexcept {
    const char* name = dwarf_diename(get_handle());
    return name != nullptr ? name : "";
  }

  /// Follows origins.
  [[nodiscard]] Die get_type() const noexcept {
    Dwarf_Attribute attribute;
    const Die type = follow(dwarf_attr_integrate(get_handle(), DW_AT_type, &attribute));
    // With -fdebug-types-section, a stub stands for the definition in its type unit.
    return type.has_attribute(DW_AT_signature) ? type.get_reference(DW_AT_signature) : type;
  }

  [[nodiscard]] Die get_reference(unsigned name) const noexcept {
    Dwarf_Attribute attribute;
    return follow(dwarf_attr(get_handle(), name, &attribute));
  }

  /// The declaration that this entry completes, or the null Die.
  [[nodiscard]] Die get_origin() const noexcept {
    const Die abstract = get_reference(DW_AT_abstract_origin);
    return abstract ? abstract : get_reference(DW_AT_specification);
  }

  /// Nothing unless the attribute is a constant.
  [[nodiscard]] std::optional<std::uint64_t> get_number(unsigned name) const noexcept {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr(get_handle(), name, &attribute), &value) != 0) return {};
    return value;
  }

  /// The operand that a location expression starts with: an address, a TLS offset or an index.
  [[nodiscard]] std::optional<std::uint64_t> get_operand(unsigned name) const noexcept;

  [[nodiscard]] ChildRange get_children() const noexcept;

 private:
  static Die follow(Dwarf_Attribute* attribute) noexcept {
    Dwarf_Die target;
    return dwarf_formref_die(attribute, &target) != nullptr ? Die{target} : Die{};
  }

  mutable Dwarf_Die die_{};  // libdw caches the abbreviation in it.
};

class Die::ChildIterator {
 public:
  explicit ChildIterator(Die child) noexcept : child_(child) {}

  const Die& operator*() const noexcept { return child_; }
  bool operator==(std::nullptr_t) const noexcept { return !child_; }
  void operator++() noexcept {
    if (dwarf_siblingof(&child_.die_, &child_.die_) != 0) child_ = {};
  }

 private:
  Die child_;
};

class Die::ChildRange {
 public:
  explicit ChildRange(Die parent) noexcept : parent_(parent) {}

  [[nodiscard]] ChildIterator begin() const noexcept {
    Dwarf_Die first;
    return ChildIterator{dwarf_child(parent_.get_handle(), &first) == 0 ? Die{first} : Die{}};
  }
  [[nodiscard]] static std::nullptr_t end() noexcept { return nullptr; }

 private:
  Die parent_;
};

inline Die::ChildRange Die::get_children() const noexcept { return ChildRange{*this}; }

inline std::optional<std::uint64_t> Die::get_operand(unsigned name) const noexcept {
  Dwarf_Attribute attribute;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_attr(get_handle(), name, &attribute) == nullptr ||
      dwarf_getlocation(&attribute, &operations, &count) != 0 || count == 0) {
    return {};
  }
  const Dwarf_Op& first = *operations;
  if (first.atom >= DW_OP_lit0 && first.atom <= DW_OP_lit31) return first.atom - DW_OP_lit0;
  switch (first.atom) {
    case DW_OP_addr:
    case DW_OP_const4u:
    case DW_OP_const8u:
    case DW_OP_constu:
    case DW_OP_plus_uconst:
      return first.number;
    case DW_OP_addrx:
    case DW_OP_constx:
    case DW_OP_GNU_addr_index:
    case DW_OP_GNU_const_index: {  // The operand is an index into .debug_addr.
      Dwarf_Attribute indexed;
      Dwarf_Addr value = 0;
      if (dwarf_getlocation_attr(&attribute, operations, &indexed) != 0) return {};
      if (dwarf_formaddr(&indexed, &value) != 0 && dwarf_formudata(&indexed, &value) != 0)
        return {};
      return value;
    }
    default:
      return {};
  }
}

}  // namespace graft::manifest
