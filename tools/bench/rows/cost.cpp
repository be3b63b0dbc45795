// What a user pays besides run time: compiling a plugin, starting up, and standing idle.
#include <algorithm>
#include <array>
#include <sstream>

#include "shell.hpp"
#include "world.hpp"

namespace graft::bench {
namespace {

/// The median of several runs.
double seconds_for(const std::string& command, std::size_t runs) {
  std::vector<double> times(runs);
  std::ranges::generate(times, [&] {
    const auto start = std::chrono::steady_clock::now();
    output_of(command);
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  });
  std::ranges::sort(times);
  return times[runs / 2];
}

double compile_time() {
  const std::string compile = R"( "$CXX" -std=c++23 -O2 -fPIC -c -o /dev/null -DGRAFT_UNLOADABLE )"
                              R"(-I"$ROOT/runtime/include" -I"$ROOT/concurrent/include" )";
  const std::string plugin = compile + R"("$ROOT/tools/bench/programs/small.cpp")";
  // The empty one has the standard headers that graft's own, as the plugin includes them, name.
  set_variable("HEADERS", output_of(plugin + R"( -MM -MF - | grep -o '[^ ]*\.hpp' | )"
                                             R"(xargs grep -hE '^#include <[a-z_]+>' | sort -u)")
                              .c_str());
  return seconds_for(plugin, 5) - seconds_for(R"(echo "$HEADERS" |)" + compile + "-x c++ -", 5);
}

struct Idle {
  double kilobytes;
  double wake_ups;
};

Idle idle_of(const char* program) {
  Idle idle{};
  std::istringstream{output_of(fmt::format(R"("$FOLDER/{}" idle)", program))} >> idle.kilobytes >>
      idle.wake_ups;
  return idle;
}

double start_up_time() {
  const auto seconds = [](const char* program) {
    return seconds_for(fmt::format(R"(exec "$FOLDER/{}")", program), 201);
  };
  return 1000 * (seconds("bench-host") - seconds("bench-host-without"));
}

}  // namespace

void add_cost_rows(Rows& rows) {
  set_variable("CXX", BENCH_COMPILER);
  set_variable("ROOT", BENCH_SOURCES "/../..");
  set_variable("FOLDER", BENCH_FOLDER);
  rows.push_back(
      figure("cost, compiling a small plugin", compile_time, "s more than empty", at_most(2)));
  rows.push_back(figure("cost, start-up and exit", start_up_time, "ms more", no_target()));
  rows.push_back(figure(
      "cost, private memory when idle",
      [] { return idle_of("bench-host").kilobytes - idle_of("bench-host-without").kilobytes; },
      "KB more", no_target()));
  rows.push_back(figure(
      "cost, wake-ups when idle", [] { return idle_of("bench-host").wake_ups; }, "in 2 s",
      at_most(0)));
}

}  // namespace graft::bench
