// One thread sleeps in a scope while the others send and commit. It must keep its version and be
// named as the holder, and once it leaves, what it held must be freed without anyone's asking.
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include <graft/concurrent/retire.hpp>

#include "scenarios/gauges.hpp"

namespace graft::stress::stalled_reader {
namespace {

// Each commit ticks the clock twice. Once each thread can have finished one that was under way,
// further ticks are of commits that came after the scope began.
bool stall(const Run& run) {
  const Tick enough = history_clock.get() + (4 * run.threads());
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds{random_below(30)};
  await("the other threads to commit", [&] {
    return run.is_ending() ||
           (history_clock.get() >= enough && std::chrono::steady_clock::now() >= until);
  });
  return history_clock.get() >= enough;
}

void expect_to_be_named() {
  const std::vector<concurrent::Holder> holders = concurrent::holders();
  const auto self = std::ranges::find(holders, gettid(), &concurrent::Holder::thread_id);
  expect(self != holders.end() && self->thread_name == "stall" && self->bytes > 0,
         "a scope that holds frees back is not named with its bytes");
}

void body(Run& run) {
  Gauges gauges;
  const auto hold_back = [&](Worker& worker) {
    std::weak_ptr<const Canary> state;
    bool was_replaced = false;
    worker.read([&] {
      const Amount before = gauges.answer();
      state = ask(gauges.gauge, level_state);
      was_replaced = stall(run);
      if (was_replaced) expect_to_be_named();
      if (expect(!state.expired(), "a method's captured state was freed under a scope")) {
        expect_equal(gauges.answer(), before, "the reading after a stall");
      }
      return before;
    });
    if (was_replaced) await("the frees that it held back", [&] { return state.expired(); });
  };
  run.race({{"stall", 1, hold_back}, gauges.bystanders(run.threads() - 1)});
}

const Scenario scenario{"stalled-reader", "a thread sleeps in a scope while others commit", body};

}  // namespace
}  // namespace graft::stress::stalled_reader
