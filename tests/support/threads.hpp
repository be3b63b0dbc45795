// Threads for tests. Every wait has a generous deadline, and fails the test when that passes.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace graft::test {

using Work = std::function<void()>;

/// Polls until `condition` holds. Returns false if it never does.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// Waits until all that was retired is freed.
void free_retired();

/// Happens once.
class Event {
 public:
  void set() noexcept { is_set_.store(true, std::memory_order_release); }
  [[nodiscard]] bool is_set() const noexcept { return is_set_.load(std::memory_order_acquire); }
  void wait() const;

 private:
  std::atomic<bool> is_set_{false};
};

void on_other_thread(const Work& work);

/// Starts `work(0)` to `work(count - 1)` together, and waits for them all.
void on_threads(int count, const std::function<void(int)>& work);

/// Runs `work` on a new thread, and returns once that has called `pause` or has ended.
class PausedThread {
 public:
  explicit PausedThread(std::function<void(const Work& pause)> work);
  PausedThread(const PausedThread&) = delete;
  PausedThread& operator=(const PausedThread&) = delete;
  ~PausedThread() { finish(); }

  [[nodiscard]] bool has_paused() const noexcept { return paused_.is_set(); }

  /// Lets the thread go on, and waits for its end.
  void finish();

 private:
  Event paused_;
  Event resumed_;
  Event ended_;
  std::thread thread_;
};

/// A thread that is paused with a Guard or a Scope open.
template <class Protection>
PausedThread thread_inside() {
  return PausedThread{[](const Work& pause) {
    const Protection protection;
    pause();
  }};
}

/// A thread that repeats `work` for as long as this object lives. It has run once on return.
class BusyThread {
 public:
  explicit BusyThread(Work work);
  BusyThread(const BusyThread&) = delete;
  BusyThread& operator=(const BusyThread&) = delete;
  ~BusyThread();

  /// Stops the thread wherever a signal finds it outside the allocator, and runs `meanwhile`.
  void freeze(const Work& meanwhile);

  /// Waits until `work` has run once more, from start to end.
  void await_round() const;

 private:
  std::atomic<long> rounds_{0};
  Event stop_;
  std::thread thread_;
};

}  // namespace graft::test
