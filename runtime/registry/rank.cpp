#include "runtime/registry/rank.hpp"

#include <algorithm>

namespace graft::detail {

Rank top_rank(std::uint64_t serial) { return {serial}; }

Rank rank_between(const Rank& low, const Rank& high, bool near_low) {
  constexpr std::uint64_t widest_step = std::uint64_t{1} << 32U;
  Rank rank;
  // No rank ends in 0, so `high` differs from `low` before it runs out.
  for (bool shares_high = true;;) {
    const std::size_t place = rank.size();
    const std::uint64_t floor = place < low.size() ? low[place] : 0;
    const std::uint64_t ceiling = shares_high ? high[place] : UINT64_MAX;
    if (ceiling - floor > 1) {
      const std::uint64_t step = std::min((ceiling - floor) / 2, widest_step);
      rank.push_back(near_low ? floor + step : ceiling - step);
      return rank;
    }
    rank.push_back(floor);
    shares_high = shares_high && floor == ceiling;
  }
}

}  // namespace graft::detail
