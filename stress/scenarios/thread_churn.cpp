// Each operation is the whole life of a thread. It must start unregistered, see every commit that
// has returned, and leave nothing behind: no object in its pool, and no record.
#include <thread>

#include <graft/concurrent/threads.hpp>

#include "scenarios/gauges.hpp"

namespace graft::stress::thread_churn {
namespace {

struct Leftover : Gauge {
  explicit Leftover(bool& flag) : is_destroyed(&flag) {}
  Leftover(const Leftover&) = delete;
  Leftover& operator=(const Leftover&) = delete;
  ~Leftover() { *is_destroyed = true; }

  bool* is_destroyed;
};

void live(Gauges& gauges, Worker& worker, bool& is_drained) {
  expect(!concurrent::is_thread_registered(), "a new thread is registered already");
  if (one_in(4)) concurrent::register_thread();
  expect(throws(ErrorCode::no_scope, [&] { ask(gauges.gauge, reading); }),
         "a send outside a scope was not refused");
  gauges.read(worker);
  expect(concurrent::is_thread_registered(), "a scope did not register its thread");
  if (one_in(4)) {
    concurrent::unregister_thread();
    expect(!concurrent::is_thread_registered(), "a thread could not unregister");
  }
  autorelease(gauges.runtime.make<Leftover>("Dial", is_drained));
  if (one_in(8)) gauges.change(worker);
  gauges.read(worker);
  expect(!is_drained, "a scope drained the thread's free pool");
}

void body(Run& run) {
  Gauges gauges;
  const auto start_thread = [&](Worker& worker) {
    bool is_drained = false;
    std::thread{[&, seed = random_amount()] {
      seed_thread(seed, 0);
      run_guarded([&] { live(gauges, worker, is_drained); });
      count_sends();
    }}.join();
    expect(is_drained, "a thread's free pool was not drained at its exit");
  };
  run.race({gauges.writers(run), {"start thread", run.readers(), start_thread}});
}

const Scenario scenario{"thread-churn", "threads start, send, commit and exit", body};

}  // namespace
}  // namespace graft::stress::thread_churn
