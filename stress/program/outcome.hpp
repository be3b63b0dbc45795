// What came of a scenario, and of the whole run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/histogram.hpp"
#include "harness/process.hpp"
#include "program/memory_trend.hpp"

namespace graft::stress {

struct Outcome {
  enum class Result : std::uint8_t { passed, violated, hung, crashed };

  [[nodiscard]] std::string_view result_name() const {
    return std::array{"passed", "violated", "hung", "crashed"}.at(static_cast<std::size_t>(result));
  }

  std::string_view scenario;
  Result result = Result::passed;
  double seconds = 0;
  std::uint64_t operations = 0;
  std::uint64_t sends = 0;
  std::uint64_t commits = 0;
  std::uint64_t checked_reads = 0;
  std::uint64_t peak_bytes_awaiting_free = 0;
  std::uint64_t bytes_left = 0;
  std::uint64_t violations = 0;
  Histogram latency;
  std::map<std::string, Histogram> latency_by_role;
  std::int64_t peak_resident_bytes = 0;
  MemoryTrend memory;
  std::vector<std::string> findings;
  std::string repeat_command;
};

struct Report {
  [[nodiscard]] std::size_t failures() const;

  /// The sums, the largest peaks, and all latencies together.
  [[nodiscard]] Outcome total() const;

  Settings settings;
  bool uses_membarrier = false;
  bool was_interrupted = false;
  std::vector<Outcome> outcomes;
};

}  // namespace graft::stress
