// oneTBB's scheduler, behind plain functions.
//
// Its library is not instrumented, so ThreadSanitizer cannot see it hand a task to a thread. The
// one file that calls it is built without sanitizers, and callers make the hand-offs visible
// themselves.
#pragma once

#include <cstddef>

namespace graft::stress {

class TaskArena {
 public:
  /// With that many threads, the caller's included, whatever the number of cores.
  explicit TaskArena(std::size_t threads);
  TaskArena(const TaskArena&) = delete;
  TaskArena& operator=(const TaskArena&) = delete;

  /// Waits until the scheduler's threads have exited.
  ~TaskArena();

  /// Runs `task(context, 0)` to `task(context, count - 1)`. A task may call it too, and its thread
  /// then runs any other tasks while it waits.
  void run(std::size_t count, void (*task)(void*, std::size_t) noexcept, void* context);

 private:
  struct Scheduler;
  Scheduler* scheduler_;
};

}  // namespace graft::stress
