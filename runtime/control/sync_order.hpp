// The ranks that a sync gives. These are pure functions.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace graft::control {

struct Contender {
  std::string_view name;
  std::vector<std::string_view> above;
  std::vector<std::string_view> below;
};

/// The indices of the patches, lowest rank first. They keep the order in which they are given,
/// except that one moves when that breaks its own declaration. The first `fixed` keep theirs in any
/// case. Throws `unknown_patch` or `bad_rank`.
std::vector<std::size_t> rank_order(std::span<const Contender> patches, std::size_t fixed);

/// A patch in its new order.
struct Standing {
  std::optional<std::size_t> position;  ///< In the present order, if it is applied.
  bool is_fixed = false;
};

/// Which patches can keep their ranks: the fixed ones, and as many others as possible.
std::vector<bool> keeping_rank(std::span<const Standing> order);

}  // namespace graft::control
