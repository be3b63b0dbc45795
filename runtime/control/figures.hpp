// The numbers of /stats and /metrics.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/control/history.hpp"

namespace graft::control {

struct Figure {
  std::string_view name;
  std::uint64_t value = 0;
  std::string_view metric;  ///< Without "graft_". One that ends in _total is a counter.
  std::string_view help;
  double per_metric_unit = 1;
};

std::vector<Figure> read_figures(const History::Applied& applied);

/// In Prometheus's text format.
std::string metrics(const History::Applied& applied);

}  // namespace graft::control
