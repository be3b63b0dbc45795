// Requests are tasks of a oneTBB arena, whose threads know nothing of graft. Some fan out through a
// snapshot and wait inside their scope, so their thread runs other requests and their parts
// meanwhile.
#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include <graft/snapshot.hpp>

#include "scenarios/gauges.hpp"
#include "scenarios/task_arena.hpp"

namespace graft::stress::arena {
namespace {

using Task = std::function<void(std::size_t)>;

void in_parallel(TaskArena& arena, std::size_t count, const Task& task) {
  // Each release and acquire repeats a hand-off of the scheduler's, where ThreadSanitizer sees it.
  struct Batch {
    std::atomic<const Task*> task;
    std::atomic<std::size_t> done;
  };
  const auto run_one = [](void* context, std::size_t index) noexcept {
    Batch& shared = *static_cast<Batch*>(context);
    const Task& own = *shared.task.load(std::memory_order_acquire);
    run_guarded([&] { own(index); });
    count_sends();
    shared.done.fetch_add(1, std::memory_order_release);
  };
  Batch batch{};
  batch.task.store(&task, std::memory_order_release);
  arena.run(count, run_one, &batch);
  expect_equal(batch.done.load(std::memory_order_acquire), count, "the count of finished tasks");
}

/// A request in a plain scope. One that is stolen inside another's shares that view.
Read serve_whole(const Gauges& gauges) {
  const Version outer_view = current_view();
  Read read = observe([&] { return gauges.answer(); });
  if (outer_view != 0) {
    expect_equal(read.view, outer_view, "the view of a task that ran inside another's scope");
    read.view = 0;  // The outer scope began earlier, so this one is not for the history.
  }
  return read;
}

/// A request with a view of its own, which its parts share on whichever threads they run.
Read serve_in_parts(TaskArena& arena, const Gauges& gauges) {
  Read read{.began = history_clock.get()};
  const Scope scope{Snapshot::newest()};
  read.view = current_view();
  read.answer = gauges.answer();

  const Snapshot shared;
  std::array<const Gauge*, 3> results{};
  in_parallel(arena, results.size(), [&](std::size_t index) {
    const Scope part{shared};
    expect_equal(current_view(), read.view, "the view of a part of a request");
    results[index] = autorelease(gauges.runtime.make<Gauge>("Dial", gauges.answer()));
  });
  for (const Gauge* result : results) {
    expect_equal(result->own.get(), read.answer, "the reading that a part left in the pool");
  }
  expect_equal(gauges.answer(), read.answer, "the reading after a wait for the parts");
  read.ended = history_clock.get();
  return read;
}

void body(Run& run) {
  Gauges gauges;
  const std::size_t threads = std::max<std::size_t>(run.readers(), 2);
  TaskArena arena{threads};
  const auto serve_batch = [&](Worker& worker) {
    std::vector<Read> reads(8 * threads);
    in_parallel(arena, reads.size(), [&](std::size_t index) {
      reads[index] = index % 2 == 0 ? serve_in_parts(arena, gauges) : serve_whole(gauges);
    });
    std::ranges::sort(reads, {}, &Read::view);
    for (const Read& read : reads) {
      if (read.view != 0) worker.record(read);
    }
  };
  run.race({gauges.writers(run), {"batch", 1, serve_batch}});
}

const Scenario scenario{"arena", "requests run as tasks of a oneTBB arena", body};

}  // namespace
}  // namespace graft::stress::arena
