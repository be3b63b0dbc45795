#include "program/outcome.hpp"

#include <algorithm>

namespace graft::stress {

std::size_t Report::failures() const {
  return outcomes.size() - static_cast<std::size_t>(std::ranges::count(
                               outcomes, Outcome::Result::passed, &Outcome::result));
}

Outcome Report::total() const {
  Outcome sum;
  sum.scenario = "total";
  for (const Outcome& outcome : outcomes) {
    sum.result = std::max(sum.result, outcome.result);
    sum.seconds += outcome.seconds;
    sum.operations += outcome.operations;
    sum.sends += outcome.sends;
    sum.commits += outcome.commits;
    sum.checked_reads += outcome.checked_reads;
    sum.violations += outcome.violations;
    sum.peak_bytes_awaiting_free =
        std::max(sum.peak_bytes_awaiting_free, outcome.peak_bytes_awaiting_free);
    sum.latency.add(outcome.latency);
  }
  return sum;
}

}  // namespace graft::stress
