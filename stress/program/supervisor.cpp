#include "program/supervisor.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <thread>

#include <graft/concurrent/threads.hpp>

#include "program/report.hpp"

namespace graft::stress {
namespace {

using Time = std::chrono::steady_clock::time_point;

constexpr std::chrono::milliseconds between_looks{10};
constexpr int looks_between_progress_lines = 10;

volatile std::sig_atomic_t was_interrupted = 0;

double seconds_since(Time start) {
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

std::vector<std::string> arguments_for(const Scenario& scenario, const Settings& settings) {
  return {"--scenario", std::string{scenario.name},
          "--threads",  std::to_string(settings.threads),
          "--seconds",  fmt::format("{:.3f}", settings.seconds),
          "--seed",     std::to_string(settings.seed)};
}

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("/._-+", c) != nullptr;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return quoted + "'";
}

std::string repeat_command(const Options& options, const std::vector<std::string>& arguments) {
  std::string command = concurrent::uses_membarrier() ? "" : "GRAFT_MEMBARRIER=0 ";
  command += quoted_for_shell(options.program);
  for (const std::string& argument : arguments) command += " " + quoted_for_shell(argument);
  if (options.hang_seconds != default_hang_seconds) {
    command += fmt::format(" --hang-seconds {}", options.hang_seconds);
  }
  return command;
}

/// This program again. A plain fork would do without graft's background thread.
class Child {
 public:
  explicit Child(std::vector<std::string> arguments)
      : descriptor_(memfd_create("stress-board", 0)), board_(&Board::map(descriptor_)) {
    board_->all_lanes[0].role.set("main");
    board_->all_lanes[0].is_busy.set(1);
    arguments.insert(arguments.begin(), {"graft-stress", "--board", std::to_string(descriptor_)});
    std::vector<char*> argv(arguments.size() + 1);
    std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });
    const auto program = std::filesystem::read_symlink("/proc/self/exe");
    if (const int error =
            posix_spawn(&id_, program.c_str(), nullptr, nullptr, argv.data(), environ)) {
      throw std::system_error{error, std::generic_category(), "cannot start " + program.string()};
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    board_->unmap();
    close(descriptor_);
  }

  [[nodiscard]] Board& board() const noexcept { return *board_; }

  bool has_ended() noexcept { return wait4(id_, &status_, WNOHANG, &usage_) != 0; }

  [[nodiscard]] bool is_racing() const noexcept {
    return board_->workers.get() != 0 && board_->total(&Lane::is_busy) > board_->workers.get();
  }

  void end() noexcept {
    kill(id_, SIGKILL);
    wait4(id_, &status_, 0, &usage_);
  }

  /// Empty if it ended as it should.
  [[nodiscard]] std::string crash() const {
    if (WIFSIGNALED(status_)) {
      return fmt::format("the process died of signal {} ({})", WTERMSIG(status_),
                         strsignal(WTERMSIG(status_)));  // NOLINT(concurrency-mt-unsafe): 1 thread.
    }
    if (status_ != 0) {
      return fmt::format("the process exited with status {}; a sanitizer may have said why above",
                         WEXITSTATUS(status_));
    }
    return board_->has_finished.get() != 0 ? "" : "the process exited before the scenario's end";
  }

  /// Once it has ended.
  [[nodiscard]] std::int64_t peak_resident_bytes() const noexcept {
    return usage_.ru_maxrss * 1024;
  }

  [[nodiscard]] std::int64_t resident_bytes() const {
    std::int64_t mapped_pages = 0;
    std::int64_t resident_pages = 0;
    std::ifstream{fmt::format("/proc/{}/statm", id_)} >> mapped_pages >> resident_pages;
    return resident_pages * sysconf(_SC_PAGESIZE);
  }

 private:
  int descriptor_;
  Board* board_;
  pid_t id_ = 0;
  int status_ = 0;
  rusage usage_{};
};

/// It counts its own looks and reads no clock, so that a suspended run has not hung.
class Watchdog {
 public:
  explicit Watchdog(double hang_seconds)
      : patience_(std::chrono::duration<double>{hang_seconds} / between_looks) {}

  /// The lanes that have stood still for too long.
  std::vector<std::size_t> look(std::span<const Lane> lanes) {
    pulses_.resize(lanes.size());
    std::vector<std::size_t> stuck;
    for (std::size_t index = 0; index < lanes.size(); ++index) {
      Pulse& pulse = pulses_[index];
      const std::uint64_t beats = lanes[index].beats.get();
      if (beats != pulse.beats || lanes[index].is_busy.get() == 0) pulse = {beats, 0};
      if (++pulse.looks > patience_) stuck.push_back(index);
    }
    return stuck;
  }

 private:
  struct Pulse {
    std::uint64_t beats = 0;
    double looks = 0;
  };

  double patience_;
  std::vector<Pulse> pulses_;
};

void copy_figures(Board& board, Outcome& outcome) {
  outcome.operations = board.total(&Lane::operations);
  outcome.sends = board.total(&Lane::sends);
  outcome.commits = board.commits.get();
  outcome.checked_reads = board.checked_reads.get();
  outcome.peak_bytes_awaiting_free = board.peak_bytes_awaiting_free.get();
  outcome.bytes_left = board.bytes_left.get();
  outcome.violations = board.violations.get();
}

void judge(const Child& child, const std::vector<std::size_t>& stuck, double hang_seconds,
           Outcome& outcome) {
  Board& board = child.board();
  outcome.peak_resident_bytes = child.peak_resident_bytes();
  for (const Lane& lane : board.lanes().subspan(1)) {
    outcome.latency.add(lane.latency);
    outcome.latency_by_role[lane.role.get()].add(lane.latency);
  }
  for (const auto& text : board.first_violations) {
    if (!text.get().empty()) outcome.findings.push_back(text.get());
  }
  for (const std::size_t index : stuck) {
    const Lane& lane = board.all_lanes[index];
    const std::string awaited = lane.awaited.get();
    outcome.findings.push_back(fmt::format("thread {} ({}) made no progress for {} s{}{}", index,
                                           lane.role.get(), hang_seconds,
                                           awaited.empty() ? "" : ", waiting for ", awaited));
  }
  if (!stuck.empty()) {
    outcome.result = Outcome::Result::hung;
  } else if (const std::string crash = child.crash(); !crash.empty()) {
    outcome.result = Outcome::Result::crashed;
    outcome.findings.push_back(crash);
  } else if (outcome.violations != 0) {
    outcome.result = Outcome::Result::violated;
  }
}

Outcome run_scenario(const Options& options, std::size_t number, double seconds) {
  const Scenario& scenario = *options.scenarios[number];
  Settings settings = options.settings;
  settings.seconds = seconds;
  const std::vector<std::string> arguments = arguments_for(scenario, settings);
  Outcome outcome;
  outcome.scenario = scenario.name;
  outcome.repeat_command = repeat_command(options, arguments);

  const Time start = std::chrono::steady_clock::now();
  Child child{arguments};
  Watchdog watchdog{options.hang_seconds};
  std::vector<std::size_t> stuck;
  for (int look = 0; stuck.empty() && !child.has_ended(); ++look) {
    outcome.seconds = seconds_since(start);
    // Only while all threads race, or their start and end would count as growth.
    const std::int64_t bytes = child.resident_bytes();
    if (child.is_racing()) outcome.memory.add({outcome.seconds, bytes});
    if (look % looks_between_progress_lines == 0) {
      copy_figures(child.board(), outcome);
      show_progress(outcome, seconds, number + 1, options.scenarios.size());
    }
    if (was_interrupted != 0) child.board().is_interrupted.set(1);
    stuck = watchdog.look(child.board().lanes());
    std::this_thread::sleep_for(between_looks);
  }
  if (!stuck.empty()) child.end();
  clear_progress();
  outcome.seconds = seconds_since(start);
  copy_figures(child.board(), outcome);
  judge(child, stuck, options.hang_seconds, outcome);
  return outcome;
}

void handle_signals() {
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &action, nullptr);  // Were it ignored, no exit status would be kept.
  action.sa_handler = [](int /*signal*/) { was_interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);  // A second one ends it at once.
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

Report run_scenarios(const Options& options) {
  handle_signals();
  Report report{options.settings, concurrent::uses_membarrier(), false, {}};
  const std::size_t count = options.scenarios.size();
  const double share = options.settings.seconds / static_cast<double>(count);
  const Time start = std::chrono::steady_clock::now();
  for (std::size_t number = 0; number < count && was_interrupted == 0; ++number) {
    // Time that starting and ending have taken comes out of the later scenarios, within limits.
    const double left = options.settings.seconds - seconds_since(start);
    const double seconds = std::clamp(left / static_cast<double>(count - number), share / 2, share);
    report.outcomes.push_back(run_scenario(options, number, std::max(seconds, 0.001)));
  }
  report.was_interrupted = was_interrupted != 0;
  return report;
}

}  // namespace graft::stress
