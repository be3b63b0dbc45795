// The properties of a type that follow from all of its members and bases. They are computed here
// because g++ and clang write different subsets of them into DWARF.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "runtime/manifest/debug_index.hpp"
#include "runtime/manifest/manifest.hpp"

namespace graft::manifest {

struct AbiTraits {
  std::uint64_t alignment = 1;  ///< As if no class were packed.
  Passing passing = Passing::by_value;
  bool has_virtual_destructor = false;
  bool is_polymorphic = false;
};

/// Removes typedefs and cv-qualifiers.
[[nodiscard]] Die strip_aliases(Die type) noexcept;

/// True for a non-static data member other than the vtable pointer.
[[nodiscard]] bool is_data_member(Die die) noexcept;

[[nodiscard]] bool is_virtual(Die die) noexcept;

class AbiTraitsCache {
 public:
  explicit AbiTraitsCache(const DebugIndex& index) noexcept : index_(&index) {}

  [[nodiscard]] AbiTraits get_traits(Die type);

 private:
  AbiTraits compute_class_traits(Die type);

  const DebugIndex* index_;
  std::unordered_map<const void*, AbiTraits> traits_by_die_;
};

}  // namespace graft::manifest
