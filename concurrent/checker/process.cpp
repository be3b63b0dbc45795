// The checker in the life of the process: its start, a fork, and the check at exit.
#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iterator>
#include <string_view>
#include <thread>

#include <graft/concurrent/threads.hpp>
#include <graft/error.hpp>

#include "concurrent/checker/ledger.hpp"
#include "concurrent/checker/report.hpp"
#include "concurrent/process/fork.hpp"

namespace graft::concurrent::checker {
namespace {

using namespace std::chrono_literals;

constexpr int leak_status = 23;
constexpr auto time_for_other_threads = 1s;

// A forked child answers only for its own blocks. The others are its parent's to free.
constinit LeakMark start_of_process;

bool has_other_threads() {
  std::error_code no_proc;
  const std::filesystem::directory_iterator threads{"/proc/self/task", no_proc};
  return std::distance(begin(threads), end(threads)) != 1;
}

/// A thread that is still running may be about to free what it has, so it is given time to.
LeakReport final_report() {
  const LeakMark end = leak_mark();
  const auto deadline = std::chrono::steady_clock::now() + time_for_other_threads;
  for (;; std::this_thread::sleep_for(20ms)) {
    const bool is_last = !has_other_threads() || std::chrono::steady_clock::now() >= deadline;
    free_retired();
    LeakReport report = report_between(start_of_process, end);
    if (report.blocks == 0 || is_last) return report;
  }
}

void check_at_exit(int status, void* /*unused*/) noexcept {
  try {
    const LeakReport report = final_report();
    if (report.blocks == 0) return;
    print(report.text);
    print(
        "graft: release these before the end; exit() destroys no local variable, and stops no "
        "thread\n");
  } catch (const std::exception& error) {
    print("graft: the leak check failed: ");
    print(error.what());
    print("\n");
  }
  // glibc lets a handler call `exit`. It runs the handlers that are left and flushes all streams,
  // without waiting for their locks as `fflush` would.
  constexpr int seen_by_parent = 0xff;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): this thread is the one in `exit` already.
  if ((status & seen_by_parent) == 0) std::exit(leak_status);
}

// A handler that is added while the libraries' destructors run is called after the last of them.
[[gnu::destructor]] void arrange_check() {
  if (is_on && on_exit(check_at_exit, nullptr) != 0) {
    graft::detail::fatal("cannot check for leaks at exit: out of memory");
  }
}

// Early, so that the checker is on before the other static initialisers allocate.
[[gnu::constructor(102)]] void read_setting() {
  const char* found = secure_getenv("GRAFT_CHECK_LEAKS");
  const std::string_view setting = found != nullptr ? found : "";
  if (setting.empty() || setting == "0") return;
  if (setting != "1") {
    print(fmt::format("graft: GRAFT_CHECK_LEAKS is {:?}, so leaks are not checked; set it to 1\n",
                      setting));
    return;
  }
  turn_on();
  const auto in_child = [] {
    start_of_process = {ledger().allocations};
    ledger().mutex.unlock();
  };
  register_fork_handlers(ForkStage::leak_checker, {[] { ledger().mutex.lock(); },
                                                   [] { ledger().mutex.unlock(); }, in_child});
  // What is retired by the time of `exit` is freed while the statics that it may use still exist.
  if (!detail::at_process_exit(free_retired))
    graft::detail::fatal("cannot set up the leak check: out of memory");
}

}  // namespace
}  // namespace graft::concurrent::checker
