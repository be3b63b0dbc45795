// graft-bench: prints each row's ratio beside its target, and writes them as JSON and as a chart.
//
// Each group of rows has a process of its own, so that none meets the heap or the selectors that
// another left. It adds its results to the JSON file.
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>

#include "result.hpp"

namespace graft::bench {
namespace {

constexpr std::array groups{
    add_send_rows,   add_scope_rows,  add_array_rows,    add_object_rows,     add_search_rows,
    add_commit_rows, add_growth_rows, add_selector_rows, add_memory_rows,     add_message_rows,
    add_shape_rows,  add_plugin_rows, add_objc_rows,     add_foundation_rows, add_command_rows,
    add_demo_rows,   add_cost_rows};

constexpr const char* usage =
    "usage: graft-bench [--benchmark_filter=REGEX] [--benchmark_repetitions=N] [FOLDER]\n"
    "Writes graft-bench.json and graft-bench.svg in FOLDER, by default the program's own.\n"
    "It takes Google Benchmark's other options too.\n";

Results load_results(const std::string& stem) {
  std::ifstream file{stem + ".json"};
  return read_json(file);
}

void save(const std::string& path, const Results& results, decltype(write_json) write) {
  std::ofstream file{path};
  write(file, results);
  if (!file.flush()) throw std::runtime_error{"cannot write " + path};
}

void run_group(std::size_t index, const std::string& stem) {
  // The C and C++ libraries skip their atomics until a process has had a second thread.
  std::thread{[] {}}.join();
  Rows rows;
  void (*const add_rows)(Rows&) = groups.at(index);
  add_rows(rows);
  const Results measured = measure(rows);
  print_rows(measured);
  Results all = load_results(stem);
  all.append_range(measured);
  save(stem + ".json", all, write_json);
}

// NOLINTBEGIN(concurrency-mt-unsafe): the environment is used before there is a second thread.
int run_all(char** argv, const std::string& stem) {
  save(stem + ".json", {}, write_json);
  print_heading();
  std::fflush(stdout);
  bool has_failed = false;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    setenv("GRAFT_BENCH_GROUP", std::to_string(index).c_str(), 1);
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, argv, environ) == 0)
      waitpid(child, &status, 0);
    has_failed = has_failed || status != 0;
  }
  const Results all = load_results(stem);
  if (all.empty()) throw std::runtime_error{"no row matches the filter"};
  save(stem + ".svg", all, write_chart);
  fmt::print("\n{0} of {1} targets met. The rows are in {2}.json, and the chart in {2}.svg\n",
             std::ranges::count_if(all, [](auto& row) { return row.has_target() && row.is_met(); }),
             std::ranges::count_if(all, &Result::has_target), stem);
  if (has_failed) throw std::runtime_error{"a group of rows failed"};
  return 0;
}

int run(int argc, char** argv) {
  // Short runs in a shuffled order, so that a noisy spell falls on both sides of a ratio.
  std::array<std::string, 3> defaults{"--benchmark_repetitions=15", "--benchmark_min_time=0.03",
                                      "--benchmark_enable_random_interleaving=true"};
  std::vector<char*> arguments{argv, argv + argc};
  for (std::string& option : defaults) arguments.insert(arguments.begin() + 1, option.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data(), [] { fmt::print(usage); });
  if (count > 2 || (count == 2 && *arguments[1] == '-')) {
    fmt::print(stderr, usage);
    return 2;
  }
  const std::string stem = fmt::format("{}/graft-bench", count == 2 ? arguments[1] : BENCH_FOLDER);
  const char* group = std::getenv("GRAFT_BENCH_GROUP");
  if (group == nullptr) return run_all(argv, stem);
  run_group(std::stoul(group), stem);
  return 0;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace graft::bench

int main(int argc, char** argv) {
  try {
    return graft::bench::run(argc, argv);
  } catch (const std::exception& failure) {
    // NOLINTNEXTLINE(modernize-use-std-print): that may throw.
    std::fprintf(stderr, "graft-bench: %s\n", failure.what());
    return 1;
  }
}
