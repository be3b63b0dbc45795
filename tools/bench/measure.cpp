// Times each row and its baseline, and takes the ratio of their medians.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <sstream>

#include "result.hpp"

namespace graft::bench {
namespace {

std::string graft_id(const Row& row) { return row.name + "/graft"; }
std::string baseline_id(const Row& row) { return row.name + "/baseline"; }

class Medians final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      const auto figure = run.counters.find("figure");
      values_[run.run_name.function_name].push_back(
          figure != run.counters.end() ? figure->second.value : run.GetAdjustedRealTime());
    }
  }

  std::optional<double> of(const std::string& id) {
    std::vector<double>& values = values_[id];
    if (values.empty()) return std::nullopt;
    std::ranges::sort(values);
    return values[values.size() / 2];
  }

 private:
  std::map<std::string, std::vector<double>> values_;
};

void register_sides(const Row& row) {
  if (!row.baseline) {
    benchmark::RegisterBenchmark(graft_id(row).c_str(), row.graft)->Iterations(1)->Repetitions(1);
    return;
  }
  for (const auto& [id, body] :
       {std::pair{graft_id(row), row.graft}, {baseline_id(row), row.baseline}}) {
    auto* side =
        benchmark::RegisterBenchmark(id.c_str(), body)->Threads(row.threads)->UseRealTime();
    if (row.iterations != 0) side->Iterations(row.iterations);
  }
}

Result ratio(std::string name, const std::string& baseline, double ours, double theirs,
             Target target) {
  const double value = target.kind == Target::Kind::at_least ? theirs / ours : ours / theirs;
  return {std::move(name), baseline, ours, theirs, value, target};
}

struct Product {
  double log_ours = 0;
  double log_theirs = 0;
  int count = 0;
  Target target{};
};

}  // namespace

Results measure(const Rows& rows) {
  std::ranges::for_each(rows, register_sides);
  Medians medians;
  std::ostringstream unread;  // That the filter matches no row, which is usual for one group.
  medians.SetErrorStream(&unread);
  benchmark::RunSpecifiedBenchmarks(&medians);
  benchmark::ClearRegisteredBenchmarks();

  Results results;
  std::map<std::string, Product> products;
  for (const Row& row : rows) {
    const auto ours = medians.of(graft_id(row));
    const auto theirs = medians.of(baseline_id(row));
    if (ours && !row.baseline)
      results.push_back({row.name, row.baseline_name, 0, 0, *ours, row.target});
    if (!ours || !theirs) continue;
    results.push_back(ratio(row.name, row.baseline_name, *ours, *theirs, row.target));
    if (row.for_mean.kind == Target::Kind::none) continue;
    Product& product = products[row.baseline_name];
    product = {product.log_ours + std::log(*ours), product.log_theirs + std::log(*theirs),
               product.count + 1, row.for_mean};
  }
  for (const auto& [baseline, all] : products) {
    results.push_back(ratio(fmt::format("geometric mean of {} rows", all.count), baseline,
                            std::exp(all.log_ours / all.count),
                            std::exp(all.log_theirs / all.count), all.target));
  }
  return results;
}

}  // namespace graft::bench
