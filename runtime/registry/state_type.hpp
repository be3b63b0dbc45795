// State types, and whether one can stand for another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graft/detail/state_type.hpp>

#include "runtime/registry/intern_table.hpp"

namespace graft::detail {

/// Interned, so nothing in it points into a plugin.
struct StateType : Interned {
  struct Layout {
    std::size_t size;
    std::size_t alignment;
    std::uint64_t version;
    bool operator==(const Layout&) const = default;
  };
  struct Level {
    std::string name;
    std::optional<Layout> layout;  // Unknown for a base that the compiler could not describe.
  };

  [[nodiscard]] std::string_view name() const noexcept { return lineage.back().name; }

  /// graft::Object, each base at the start of the object, and last the type itself.
  std::vector<Level> lineage;
};

std::string describe(const StateType::Layout& layout);

/// Why an object of type `actual` cannot be used as an `expected`, if it cannot. Each side is
/// described as "the class's" or "this code's" by `actual_is` and `expected_is`.
std::optional<std::string> misfit(const StateType& actual, std::string_view actual_is,
                                  const StateType& expected, std::string_view expected_is);

}  // namespace graft::detail
