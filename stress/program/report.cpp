#include "program/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <thread>

namespace graft::stress {
namespace {

using Json = nlohmann::ordered_json;

/// Three digits, and the largest unit that leaves one before the point.
std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return fmt::format("{:.{}g}{}", value, std::abs(value) < 999.5 ? 3 : 9, *unit);
}

std::string count_text(std::uint64_t count) {
  return scaled(static_cast<double>(count), {"", "k", "M", "G", "T"});
}

std::string time_text(std::uint64_t nanoseconds) {
  return scaled(static_cast<double>(nanoseconds), {"ns", "us", "ms", "s"});
}

std::string bytes_text(auto bytes) {
  return scaled(static_cast<double>(bytes), {"B", "kB", "MB", "GB"});
}

void print_row(const auto&... cells) {
  fmt::print("{:<15}{:>11}{:>7}{:>8}{:>8}{:>8}{:>8}{:>8}{:>9}{:>9}{:>9}{:>11}  {}\n", cells...);
}

void print_outcome(const Outcome& row, const std::string& resident, const std::string& growth) {
  print_row(row.scenario, count_text(row.operations), count_text(row.sends),
            count_text(row.commits), time_text(row.latency.percentile(0.5)),
            time_text(row.latency.percentile(0.99)), time_text(row.latency.percentile(0.999)),
            time_text(row.latency.percentile(1)), bytes_text(row.peak_bytes_awaiting_free),
            resident, growth, row.violations, row.result_name());
}

Json latency_json(const Histogram& latency) {
  return {{"p50", latency.percentile(0.5)},
          {"p99", latency.percentile(0.99)},
          {"p99.9", latency.percentile(0.999)},
          {"max", latency.percentile(1)}};
}

double rounded_seconds(double seconds) { return std::round(seconds * 1000) / 1000; }

Json figures_json(const Outcome& outcome) {
  return {{"name", outcome.scenario},
          {"result", outcome.result_name()},
          {"violations", outcome.violations},
          {"seconds", rounded_seconds(outcome.seconds)},
          {"operations", outcome.operations},
          {"sends", outcome.sends},
          {"commits", outcome.commits},
          {"checked_reads", outcome.checked_reads},
          {"latency_ns", latency_json(outcome.latency)},
          {"peak_bytes_awaiting_free", outcome.peak_bytes_awaiting_free}};
}

Json scenario_json(const Outcome& outcome) {
  Json json = figures_json(outcome);
  json["bytes_left"] = outcome.bytes_left;
  json["roles"] = Json::object();
  for (const auto& [role, latency] : outcome.latency_by_role) {
    json["roles"][role] = {{"operations", latency.count()}, {"latency_ns", latency_json(latency)}};
  }
  Json samples = Json::array();
  for (const MemoryTrend::Sample& sample : outcome.memory.samples()) {
    samples.push_back({{"seconds", rounded_seconds(sample.seconds)}, {"bytes", sample.bytes}});
  }
  json["resident"] = {{"peak_bytes", outcome.peak_resident_bytes},
                      {"growth_bytes", outcome.memory.growth()},
                      {"samples", samples}};
  json["findings"] = outcome.findings;
  json["repeat"] = outcome.repeat_command;
  return json;
}

// A finding that was cut to fit, or a path, need not be UTF-8.
void print_document(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void print_list(std::span<const Scenario* const> scenarios, bool as_json) {
  Json list = Json::array();
  for (const Scenario* scenario : scenarios) {
    list.push_back({{"name", scenario->name}, {"summary", scenario->summary}});
    if (!as_json) fmt::print("{:<15} {}\n", scenario->name, scenario->summary);
  }
  if (as_json) print_document(list);
}

void show_progress(const Outcome& so_far, double seconds, std::size_t number, std::size_t count) {
  if (isatty(STDERR_FILENO) == 0) return;
  fmt::print(stderr, "\r[{}/{}] {} {:.1f}/{:.1f} s: {} operations, {} sends, {} commits\033[K",
             number, count, so_far.scenario, so_far.seconds, seconds, count_text(so_far.operations),
             count_text(so_far.sends), count_text(so_far.commits));
}

void clear_progress() {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K");
}

void print_table(const Report& report) {
  print_row("scenario", "operations", "sends", "commits", "p50", "p99", "p99.9", "max", "unfreed",
            "resident", "growth", "violations", "result");
  for (const Outcome& row : report.outcomes) {
    print_outcome(row, bytes_text(row.peak_resident_bytes), bytes_text(row.memory.growth()));
  }
  const Outcome total = report.total();
  print_outcome(total, "", "");
  fmt::print("\n{} of {} scenarios passed in {:.1f} s{}: {} threads, seed {}, {} membarrier\n",
             report.outcomes.size() - report.failures(), report.outcomes.size(), total.seconds,
             report.was_interrupted ? " before the interruption" : "", report.settings.threads,
             report.settings.seed, report.uses_membarrier ? "with" : "without");
}

void print_json(const Report& report) {
  Json scenarios = Json::array();
  for (const Outcome& outcome : report.outcomes) scenarios.push_back(scenario_json(outcome));
  print_document({{"passed", report.failures() == 0},
                  {"interrupted", report.was_interrupted},
                  {"threads", report.settings.threads},
                  {"cores", std::thread::hardware_concurrency()},
                  {"seed", report.settings.seed},
                  {"membarrier", report.uses_membarrier},
                  {"total", figures_json(report.total())},
                  {"scenarios", scenarios}});
}

void print_failures(const Report& report) {
  for (const Outcome& outcome : report.outcomes) {
    if (outcome.result == Outcome::Result::passed) continue;
    fmt::print(stderr, "\n{} {}:\n", outcome.scenario, outcome.result_name());
    for (const std::string& finding : outcome.findings) fmt::print(stderr, "  {}\n", finding);
    fmt::print(stderr, "To repeat it:\n  {}\n", outcome.repeat_command);
  }
}

}  // namespace graft::stress
