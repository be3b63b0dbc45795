// The order of patches.
#pragma once

#include <cstdint>

#include <graft/concurrent/allocator.hpp>

namespace graft::detail {

/// Digits, compared as a decimal fraction is: there is always room for a rank between two others.
/// So no rank is ever renumbered, and a reader can compare a removed patch's with today's.
using Rank = concurrent::Vector<std::uint64_t>;

/// The rank of the `serial`th patch to go on top, counting from 1.
Rank top_rank(std::uint64_t serial);

/// A short rank between two others. It keeps close to `low` if `near_low`, and else to `high`,
/// which leaves room for more in the same direction. An empty `low` is below all ranks.
Rank rank_between(const Rank& low, const Rank& high, bool near_low);

}  // namespace graft::detail
