// Rounding and mixing.
#pragma once

#include <cstdint>
#include <type_traits>

namespace graft::detail {

/// As a fraction of 2 to the 64. A product with it mixes a key into the high bits.
inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

template <class Size>
constexpr Size round_up(Size size, std::type_identity_t<Size> unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

}  // namespace graft::detail
