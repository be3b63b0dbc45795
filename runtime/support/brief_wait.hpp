// Waiting for a thread that is almost done, and that wakes nobody.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

namespace graft::detail {

/// Like a mutex, it is no cancellation point and leaves `errno` alone.
template <class Condition>
[[gnu::noinline]] void wait_until(Condition is_done) noexcept {
  constexpr int yields = 100;
  for (int round = 0; round < yields; ++round) {
    if (is_done()) return;
    sched_yield();
  }
  // A real-time thread's yield does not give its core to an ordinary one.
  const int error = errno;
  constexpr timespec pause{.tv_sec = 0, .tv_nsec = 100'000};
  while (!is_done()) syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, nullptr);
  errno = error;
}

/// Unlocking it is a plain store, which halves the cost of a lock that is seldom wanted twice.
class BriefMutex {
 public:
  void lock() noexcept {
    // Acquire pairs with the release in `unlock`.
    const auto take = [this] { return !is_held_.exchange(true, std::memory_order_acquire); };
    if (!take()) [[unlikely]]
      wait_until(take);
  }
  void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace graft::detail
