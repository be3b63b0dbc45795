#include "scenarios/task_arena.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace graft::stress {

struct TaskArena::Scheduler {
  explicit Scheduler(std::size_t threads)
      : limit(tbb::global_control::max_allowed_parallelism, threads),
        arena(static_cast<int>(threads)) {}

  tbb::task_scheduler_handle handle{tbb::attach{}};
  tbb::global_control limit;
  tbb::task_arena arena;
};

TaskArena::TaskArena(std::size_t threads) : scheduler_(new Scheduler{threads}) {}

TaskArena::~TaskArena() {
  scheduler_->arena.terminate();
  tbb::finalize(scheduler_->handle, std::nothrow);
  delete scheduler_;
}

void TaskArena::run(std::size_t count, void (*task)(void*, std::size_t) noexcept, void* context) {
  scheduler_->arena.execute([=] {
    tbb::parallel_for(
        std::size_t{0}, count, [=](std::size_t index) { task(context, index); },
        tbb::simple_partitioner{});
  });
}

}  // namespace graft::stress
