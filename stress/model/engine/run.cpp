// The program around the models: which of them run, their searches, and the report.
#include <fmt/format.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <map>
#include <string>

#include "stress/model/check.hpp"
#include "stress/model/engine/schedule.hpp"
#include "stress/model/engine/shadow.hpp"

namespace graft::model {
namespace {

constexpr std::string_view usage = R"(Usage: graft-model [--times N] [--weaken SITE] [PREFIX]...

Runs the models whose names start with a PREFIX, or all. GRAFT_MEMBARRIER=0 checks the protocol
that does without membarrier.
  --times N      try N times as many random schedules
  --weaken SITE  make the orderings in a function, or at FILE:LINE, relaxed, to see what fails
)";

std::map<std::string_view, void (*)()>& models() {
  static std::map<std::string_view, void (*)()> all;
  return all;
}

constinit std::byte* set_up_frames_end = nullptr;
constinit unsigned times = 1;

[[noreturn]] void finish(bool passed, std::string_view report) {
  fmt::print("{}{}\n", passed ? "" : "FAILED: ", report);
  static_cast<void>(std::fflush(stdout));
  _exit(passed ? 0 : 1);  // The exit handlers belong to memory that has been rolled back.
}

void fail_on_crashes() {
  struct sigaction action{};
  action.sa_flags = SA_NODEFER;  // The handler does not return.
  action.sa_handler = [](int signal) {
    if (mode == Mode::thread) fail(signal == SIGABRT ? "an abort" : "a crash");
    static_cast<void>(std::signal(signal, SIG_DFL));
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGABRT}) sigaction(signal, &action, nullptr);
}

/// Runs the plan's searches until one fails. Adds what passed to `report`.
Outcome search_all(const Plan& plan, Snapshot& start, bool wants_story, std::string& report) {
  Outcome outcome{.schedules = 0, .failure = "the model asks for no search", .story = {}};
  const auto passes = [&](Search kind, const std::string& what) {
    outcome = search(plan, start, kind, wants_story);
    const std::uint64_t count = kind == Search::freezing
                                    ? (outcome.schedules - 1) / tries_of_each_freeze
                                    : outcome.schedules;
    if (outcome.failure.empty()) report += fmt::format("{} {}; ", count, what);
    return outcome.failure.empty();
  };
  if (plan.freezes && !passes(Search::freezing, "steps frozen")) return outcome;
  if (plan.random_schedules != 0 && !passes(Search::random, "random schedules")) return outcome;
  if (plan.preemptions) {
    passes(Search::bounded, fmt::format("schedules in all at bound {}", *plan.preemptions));
  }
  return outcome;
}

[[noreturn]] void judge(Plan plan, Snapshot& start) {
  std::string report;
  const Outcome outcome = search_all(plan, start, plan.expected_failure.empty(), report);
  if (!plan.expected_failure.empty()) {
    finish(
        outcome.failure.contains(plan.expected_failure),
        fmt::format("must fail with {:?}, and gives {:?}", plan.expected_failure, outcome.failure));
  }
  if (!outcome.failure.empty()) {
    finish(false, fmt::format("{}, in schedule {}\n{}", outcome.failure, outcome.schedules,
                              outcome.story));
  }
  plan.random_schedules *=
      4;  // A margin, so that a change elsewhere cannot make this miss by luck.
  for (const std::string_view function : plan.needed) {
    weaken(function);
    std::string ignored;
    const Outcome weakened = search_all(plan, start, false, ignored);
    report += fmt::format("fails without {:?} in schedule {}; ", function, weakened.schedules);
    if (weakened.failure.empty()) {
      finish(false, fmt::format("it passes without the orderings in {}, so it does not test them; "
                                "or no function has that name",
                                function));
    }
  }
  finish(true, report + "passed");
}

[[gnu::noinline]] bool passes_in_child(std::string_view name, void (*body)()) {
  fmt::print("{}: ", name);
  static_cast<void>(std::fflush(stdout));
  const pid_t child = _Fork();  // Without graft's handlers, which would make it a forked child.
  if (child == 0) {
    set_up_frames_end = static_cast<std::byte*>(__builtin_frame_address(0));
    __libc_single_threaded = 0;  // Or std::shared_ptr would count without atomics.
    mode = Mode::set_up;
    body();
    mode = Mode::engine;
    finish(false, "the model does not call Check::run");
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status)) {
    fmt::print("FAILED: its process did not start, or crashed outside a schedule\n");
    return false;
  }
  return WEXITSTATUS(status) == 0;
}

/// Takes the options off the front, up to the first argument that is not a right one.
void take_options(std::span<char* const>& arguments) {
  for (; arguments.size() >= 2; arguments = arguments.subspan(2)) {
    const std::string_view option = arguments[0];
    const std::string_view value = arguments[1];
    if (option == "--weaken") {
      weaken(value);
    } else if (option != "--times" ||
               std::from_chars(value.begin(), value.end(), times).ptr != value.end() ||
               times == 0) {
      return;
    }
  }
}

}  // namespace

Model::Model(std::string_view name, void (*body)()) {
  const InMode engine{Mode::engine};
  models().emplace(name, body);
}

void Check::run() {
  mode = Mode::engine;
  if (plan_.threads.size() < 2 || plan_.threads.size() > most_threads) {
    finish(false, "a model has two or three threads");
  }
  plan_.random_schedules *= times;
  Snapshot start{{static_cast<std::byte*>(__builtin_frame_address(0)), set_up_frames_end}};
  shadow_regions(start.regions());
  fail_on_crashes();
  judge(std::move(plan_), start);
}

void require(bool condition, std::string_view otherwise) {
  if (condition) return;
  if (mode == Mode::thread) fail(otherwise, {"require", 0, __builtin_return_address(0)});
  mode = Mode::engine;
  finish(false, otherwise);
}

int run_models(std::span<char* const> arguments) {
  mode = Mode::engine;
  const auto is_known = [](std::string_view prefix) {
    return std::ranges::any_of(models(),
                               [&](const auto& model) { return model.first.starts_with(prefix); });
  };
  take_options(arguments);
  if (!std::ranges::all_of(arguments, is_known)) {
    fmt::print(stderr, "{}\nThe models are:\n", usage);
    for (const auto& [name, body] : models()) fmt::print(stderr, "  {}\n", name);
    return 2;
  }
  bool all_passed = true;
  for (const auto& [name, body] : models()) {
    const auto selects = [&name](const char* prefix) { return name.starts_with(prefix); };
    if (arguments.empty() || std::ranges::any_of(arguments, selects))
      all_passed = passes_in_child(name, body) && all_passed;
  }
  return all_passed ? 0 : 1;
}

}  // namespace graft::model
