// Keeps the host's log sink from running under graft's locks.
//
// Each thread counts its open deferrals. While the count is above zero, write_log appends the
// thread's lines to a thread-local queue, and the end of the outermost deferral passes them to the
// sink in order. A mutex under which anything may log is a LogDeferringMutex, so no call site has
// to know which locks its callers hold. Nothing here is shared between threads, or saved with a
// fiber: a FiberSuspension aborts inside a deferral.
#pragma once

#include <mutex>

#include <graft/export.hpp>

namespace graft::detail {

struct DeferredLogLines;

struct LogDeferralState {
  unsigned depth = 0;
  DeferredLogLines* lines = nullptr;  // Owned. Null while no line is queued.
};

GRAFT_API extern GRAFT_FAST_TLS LogDeferralState log_deferral_state;
extern GRAFT_FAST_TLS bool is_in_sink;  // Of the running fiber.

/// Passes the calling thread's queued lines to the sink. The queue is not empty.
GRAFT_API void flush_deferred_log() noexcept;

inline void begin_log_deferral() noexcept { ++log_deferral_state.depth; }

/// May run the sink, so call it after the lock is released.
inline void end_log_deferral() noexcept {
  if (--log_deferral_state.depth == 0 && log_deferral_state.lines != nullptr) [[unlikely]]
    flush_deferred_log();
}

/// For a region that other threads wait for by other means than a mutex.
class LogDeferral {
 public:
  LogDeferral() noexcept { begin_log_deferral(); }
  LogDeferral(const LogDeferral&) = delete;
  LogDeferral& operator=(const LogDeferral&) = delete;
  ~LogDeferral() { end_log_deferral(); }
};

/// A `Mutex` that defers its owner's log lines until it is unlocked.
template <class Mutex = std::mutex>
class LogDeferringMutex {
 public:
  void lock() {
    mutex_.lock();
    begin_log_deferral();
  }

  [[nodiscard]] bool try_lock() {
    if (!mutex_.try_lock()) return false;
    begin_log_deferral();
    return true;
  }

  void unlock() noexcept {
    mutex_.unlock();
    end_log_deferral();
  }

 private:
  Mutex mutex_;
};

}  // namespace graft::detail
