#include "program/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <thread>

namespace graft::stress {
namespace {

constexpr double most_seconds = 1e7;

// CLI11's own conversion takes "-1" for a large unsigned number, "010" for eight, and "nan" for
// being in any range.
template <class Number>
void add_number(CLI::App& app, const std::string& name, Number& target, Number least, Number most,
                const std::string& description) {
  const auto convert = [=, &target](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, target);
    if (error == std::errc{} && stop == end && target >= least && target <= most) return;
    throw CLI::ValidationError{
        name, fmt::format("\"{}\" is not a {} from {} to {}", text,
                          std::is_integral_v<Number> ? "whole number" : "number", least, most)};
  };
  app.add_option_function<std::string>(name, convert, description)->type_name("N");
}

std::vector<const Scenario*> choose_scenarios(const std::vector<std::string>& names) {
  const auto all = Scenario::all();
  if (names.empty()) return {all.begin(), all.end()};
  std::vector<const Scenario*> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &Scenario::name);
    if (found == all.end()) {
      throw CLI::ValidationError{"--scenario",
                                 fmt::format("there is no \"{}\"; --list shows them", name)};
    }
    if (!std::ranges::contains(chosen, *found)) chosen.push_back(*found);
  }
  return chosen;
}

}  // namespace

std::variant<Options, int> parse_options(int argc, char** argv) {
  Options options;
  options.program = argv[0];
  Settings& settings = options.settings;
  settings.threads = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 8, most_threads);
  settings.seed = arc4random();
  std::vector<std::string> names;

  CLI::App app{"Races threads against each other in graft, and checks every answer.",
               "graft-stress"};
  app.footer("Exits with 1 after a violation, a hang or a crash, and with 2 if it cannot run.");
  app.add_flag("--list", options.list, "Name the scenarios, and run none");
  app.add_option("--scenario", names, "Run only these; by default all")
      ->delimiter(',')
      ->type_name("NAME");
  add_number<std::size_t>(app, "--threads", settings.threads, 2, most_threads,
                          "Threads in each scenario; by default one a core, and at least 8");
  add_number(app, "--seconds", settings.seconds, 0.001, most_seconds,
             "Time for the whole run; by default one for each scenario");
  add_number<std::uint64_t>(app, "--seed", settings.seed, 0, UINT64_MAX,
                            "Decides each thread's choices; by default random");
  add_number(app, "--hang-seconds", options.hang_seconds, 0.1, most_seconds,
             fmt::format("One operation that takes this long is a hang; by default {}",
                         default_hang_seconds));
  app.add_flag("--json", options.json, "Print JSON in place of the table");
  app.add_option("--board", options.board)->group("");
  try {
    app.parse(argc, argv);
    options.scenarios = choose_scenarios(names);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (settings.seconds == 0) settings.seconds = static_cast<double>(options.scenarios.size());
  return options;
}

}  // namespace graft::stress
