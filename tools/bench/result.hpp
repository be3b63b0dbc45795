// Measuring rows, and showing what came of it.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "rows.hpp"

namespace graft::bench {

struct Result {
  std::string name;
  std::string against;  // The baseline, or the unit of a figure.
  double graft_ns;      // This and the next are 0 for a figure.
  double baseline_ns;
  double value;  // A ratio of those, the way that the target has it, or the figure.
  Target target;

  [[nodiscard]] bool is_figure() const { return graft_ns == 0; }
  [[nodiscard]] bool has_target() const { return target.kind != Target::Kind::none; }
  [[nodiscard]] bool is_met() const {
    return target.kind == Target::Kind::at_least ? value >= target.limit : value <= target.limit;
  }
};

using Results = std::vector<Result>;

/// Runs the rows that Google Benchmark's options choose.
Results measure(const Rows& rows);

void print_heading();
void print_rows(const Results& results);

void write_json(std::ostream& file, const Results& results);
Results read_json(std::istream& file);

/// Draws, as SVG, how far each row with a target is from it.
void write_chart(std::ostream& file, const Results& results);

}  // namespace graft::bench
