// A row of the benchmark: something that graft does, a baseline, and the ratio to reach.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace graft::bench {

/// Each iteration is one operation.
using Body = std::function<void(benchmark::State&)>;

struct Target {
  enum class Kind : std::uint8_t {
    at_most,   ///< graft's time over the baseline's, or a figure.
    at_least,  ///< The baseline's time over graft's, or a figure.
    none,      ///< As `at_most`, for information.
  };
  Kind kind;
  double limit;
};

inline Target at_most(double ratio) { return {Target::Kind::at_most, ratio}; }
inline Target at_least(double ratio) { return {Target::Kind::at_least, ratio}; }
inline Target no_target() { return {Target::Kind::none, 0}; }

struct Row {
  std::string name;
  Body graft;
  std::string baseline_name;
  Body baseline;
  Target target;
  int threads = 1;
  std::int64_t iterations = 0;    // For each run of either side, if it must not be chosen by time.
  Target for_mean = no_target();  // For the geometric mean of such rows with the same baseline.
};

using Rows = std::vector<Row>;

/// A row with no baseline, which is measured once. Its unit takes the place of the baseline's name.
inline Row figure(std::string name, std::function<double()> measure, std::string unit,
                  Target target) {
  auto once = [measure = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) state.counters["figure"] = measure();
  };
  return {std::move(name), std::move(once), std::move(unit), nullptr, target};
}

void add_send_rows(Rows& rows);
void add_scope_rows(Rows& rows);
void add_array_rows(Rows& rows);
void add_object_rows(Rows& rows);
void add_search_rows(Rows& rows);
void add_commit_rows(Rows& rows);
void add_growth_rows(Rows& rows);
void add_selector_rows(Rows& rows);
void add_memory_rows(Rows& rows);
void add_message_rows(Rows& rows);
void add_shape_rows(Rows& rows);
void add_plugin_rows(Rows& rows);
void add_objc_rows(Rows& rows);
void add_foundation_rows(Rows& rows);
void add_command_rows(Rows& rows);
void add_demo_rows(Rows& rows);
void add_cost_rows(Rows& rows);

/// From bench-<module>.so, or null if that was not built.
void* symbol_in(std::string_view module, const char* name);

/// Hides a value from the optimiser, and leaves it in a register.
template <class T>
[[gnu::always_inline]] inline T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

}  // namespace graft::bench
