// Describes types for a manifest: those that its roots lead to, through members, bases, pointers,
// function signatures and template arguments.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "runtime/manifest/abi_traits.hpp"
#include "runtime/manifest/debug_index.hpp"
#include "runtime/manifest/manifest.hpp"

namespace graft::manifest {

class TypeCollector {
 public:
  explicit TypeCollector(const DebugIndex& index) noexcept : index_(&index), traits_(index) {}

  /// Adds `root`, with references to the types that `type` names. `type` may be a function.
  void add_root(EntrySpec root, Die type);

  /// Adds a type that no root may lead to.
  void add_type(const NamedScope& scope);

  /// Returns the canonical spelling of `type`, without cv-qualifiers.
  [[nodiscard]] std::string spell_type(Die type);

  [[nodiscard]] AbiTraits get_traits(Die type) { return traits_.get_traits(type); }

  /// Returns the roots, and the entries of all types that they lead to.
  [[nodiscard]] std::vector<EntrySpec> collect_entries() &&;

 private:
  struct PendingType {
    std::string name;
    NamedScope::Definition definition;
  };

  /// Where a type is spelled: the entry that gets its references, and the name that stands for an
  /// unnamed type there.
  struct Use {
    EntrySpec* entry;
    std::string unnamed_type_name;
    int depth = 0;
  };

  std::string spell_type(Die type, Use use);
  std::string spell_named_type(Die type, const Use& use);
  std::string spell_signature(Die function, const Use& use);
  std::string spell_member_type(Die member, std::string_view name, EntrySpec& entry);

  EntrySpec describe_type(const PendingType& type);
  void describe_members(Die type, std::uint64_t base_offset, EntrySpec& entry, int depth);
  void describe_data_member(Die member, std::uint64_t base_offset, EntrySpec& entry, int depth);
  void describe_base(Die base, EntrySpec& entry);
  void describe_virtual_function(Die function, std::map<std::string, int>& overload_counts,
                                 EntrySpec& entry);

  const DebugIndex* index_;
  AbiTraitsCache traits_;
  std::unordered_set<const NamedScope*> visited_scopes_;
  std::set<std::pair<const void*, std::string>> visited_unnamed_types_;
  std::vector<PendingType> pending_types_;
  std::vector<EntrySpec> entries_;
};

}  // namespace graft::manifest
