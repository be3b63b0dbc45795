// `gate` is the lock itself. `line_mutex` covers the line of jobs, and is also the RecordLock. A
// job joins the line and tries the gate in one step, and the holder finds the line empty and opens
// the gate in one step, so no job is left behind an open gate.
#include "runtime/plugins/loader_lock.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

#include <graft/error.hpp>

#include "concurrent/process/fork.hpp"
#include "concurrent/reclaimer.hpp"
#include "runtime/registry/log_deferral.hpp"

namespace graft::detail {
namespace {

constinit LogDeferringMutex<> gate;
GRAFT_FAST_TLS unsigned depth = 0;  // A recursive mutex could not be unlocked by a forked child.
GRAFT_FAST_TLS bool forks_without_gate = false;  // This thread's fork could not wait for `gate`.
constinit bool is_stranded = false;              // This is a child that lacks the gate's holder.

constinit std::mutex line_mutex;
constinit LoaderJob* first_in_line = nullptr;
constinit LoaderJob** end_of_line = &first_in_line;
constinit std::uint64_t jobs_queued = 0;
constinit std::uint64_t jobs_done = 0;
constinit std::uint64_t unfinished_job_count = 0;  // Jobs that returned false or called `retire`.

/// Whether the dynamic loader has called this thread's code, and was itself called. At start-up it
/// is the outermost caller, and holds no lock. The C library has no way to ask about that lock.
bool is_inside_dynamic_loader() noexcept {
  struct Walk {
    bool has_met_loader = false;
    bool has_met_its_caller = false;
  };
  const auto step = [](_Unwind_Context* frame, void* state) {
    Walk& walk = *static_cast<Walk*>(state);
    dl_find_object found;  // NOLINT(cppcoreguidelines-pro-type-member-init): the call fills it in.
    if (_dl_find_object(reinterpret_cast<void*>(_Unwind_GetIP(frame)), &found) != 0)
      return _URC_NO_REASON;
    const bool is_loader = found.dlfo_link_map->l_addr == _r_debug.r_ldbase;
    walk.has_met_its_caller |= walk.has_met_loader && !is_loader;
    walk.has_met_loader |= is_loader;
    return _URC_NO_REASON;
  };
  Walk walk;
  _Unwind_Backtrace(step, &walk);
  return walk.has_met_its_caller;
}

[[nodiscard]] bool enter() noexcept {
  if (depth == 0 && !gate.try_lock()) {
    if (is_stranded || is_inside_dynamic_loader()) return false;
    gate.lock();
  }
  ++depth;
  return true;
}

/// Returns the oldest queued job, or null.
LoaderJob* pop_job() noexcept {
  LoaderJob* job = first_in_line;
  if (job == nullptr) return nullptr;
  first_in_line = std::exchange(job->next_in_line, nullptr);
  if (first_in_line == nullptr) end_of_line = &first_in_line;
  return job;
}

/// Takes `line_mutex`. The outermost holder of the gate first runs all jobs.
// NOLINTNEXTLINE(bugprone-exception-escape): a thread that has the lock is never refused it.
void prepare_to_leave() noexcept {
  line_mutex.lock();
  while (depth == 1 && first_in_line != nullptr) {
    LoaderJob* job = pop_job();
    line_mutex.unlock();
    const std::uint64_t retired_before = concurrent::detail::get_retirement_count();
    const bool is_finished =
        job->run(LoaderLock{}) && concurrent::detail::get_retirement_count() == retired_before;
    line_mutex.lock();
    if (!is_finished) ++unfinished_job_count;
    ++jobs_done;
  }
}

void leave() noexcept {
  const LogDeferral log_deferral;  // Until `line_mutex` is unlocked too.
  if (--depth == 0) gate.unlock();
  line_mutex.unlock();
}

void lock_loader_before_fork() noexcept { forks_without_gate = !enter(); }

void unlock_loader_in_parent() noexcept {
  if (forks_without_gate) return;
  prepare_to_leave();
  leave();
}

// The child runs no job in a fork handler, since it may be about to call `exec`.
void unlock_loader_in_child() noexcept {
  if (forks_without_gate) {
    is_stranded = !std::unique_lock{gate, std::try_to_lock};
    if (is_stranded) jobs_done = jobs_queued;
  } else if (--depth == 0) {
    // The queue is emptied first, since `retire` may start a reclaimer thread, which uses it too.
    LoaderJob* job = std::exchange(first_in_line, nullptr);
    end_of_line = &first_in_line;
    jobs_done = jobs_queued;
    gate.unlock();
    while (job != nullptr) {
      LoaderJob* next = std::exchange(job->next_in_line, nullptr);
      concurrent::retire(*std::exchange(job, next), 0);
    }
  }
}

[[gnu::constructor(102)]] void hold_loader_locks_across_fork() {
  concurrent::register_fork_handlers(
      concurrent::ForkStage::plugin_loader,
      {lock_loader_before_fork, unlock_loader_in_parent, unlock_loader_in_child});
  concurrent::hold_across_fork<line_mutex>(concurrent::ForkStage::plugin_records);
}

std::uint64_t read(const std::uint64_t& counter) {
  const std::scoped_lock lock{line_mutex};
  return counter;
}

}  // namespace

LoaderLock::LoaderLock() {
  if (enter()) return;
  throw Error{ErrorCode::plugin_failed,
              is_stranded ? "cannot load or list plugins: this process was forked inside dlopen or "
                            "dlclose while another thread had the plugin loader; fork outside those"
                          : "cannot load or list plugins inside dlopen or dlclose while another "
                            "thread has the plugin loader, since each may wait for the other; do "
                            "it once that call has returned"};
}

LoaderLock::~LoaderLock() {
  prepare_to_leave();
  leave();
}

RecordLock::RecordLock() : lock_(line_mutex) {}

void LoaderJob::reclaim() noexcept {
  if (is_stranded) return;
  {
    const std::scoped_lock lock{line_mutex};
    *std::exchange(end_of_line, &next_in_line) = this;
    ++jobs_queued;
    if (depth != 0 || !gate.try_lock()) return;
  }
  depth = 1;
  prepare_to_leave();
  leave();
}

bool quiesce_with_loader(std::chrono::milliseconds timeout) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  const auto left = [&] {
    return std::max(timeout, 0ms) - floor<milliseconds>(steady_clock::now() - start);
  };
  for (;;) {
    const std::uint64_t unfinished_before = read(unfinished_job_count);
    if (!concurrent::quiesce(left())) return false;
    const std::uint64_t target = read(jobs_queued);
    while (read(jobs_done) < target) {
      if (left() <= 0ms) return false;
      std::this_thread::sleep_for(100us);
    }
    // What a job retires on the lock holder's thread is new to concurrent::quiesce.
    if (read(unfinished_job_count) == unfinished_before) return true;
    if (left() <= 0ms) return false;
  }
}

}  // namespace graft::detail
