// Scenarios that go wrong on purpose, for program_test.sh.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <thread>

#include <graft/runtime.hpp>

#include "harness/run.hpp"

namespace graft::stress {
namespace {

/// One thread runs `operation` beside others that are in order.
void race_with(Run& run, const std::function<void(Worker&)>& operation) {
  run.race({{"faulty", 1, operation},
            {"sound", run.threads() - 1, [](Worker& /*worker*/) { maybe_pause(1); }}});
}

void sleep_for_ever() {
  for (;;) pause();
}

void sound(Run& run) {
  race_with(run, [](Worker& worker) { worker.read([] { return Amount{0}; }); });
}

void wrong_answer(Run& run) {
  race_with(run, [](Worker& worker) { worker.read([] { return Amount{7}; }); });
}

void stale_view(Run& run) {
  race_with(run, [first = true](Worker& worker) mutable {
    if (std::exchange(first, false)) worker.commit(0, 0, [] { return Version{1000}; });
    worker.read([] { return Amount{0}; });
  });
}

void moved_view(Run& run) {
  Runtime runtime;
  race_with(run, [&](Worker& worker) {
    worker.read([&] { return runtime.commit(Change{}.apply(Patch{"patch"})); });
  });
}

void late_use(Run& /*run*/) {
  std::optional<Canary> canary{1};
  const Canary& kept = *canary;
  canary.reset();
  expect_equal(kept.get(), 1, "the amount");
}

void leak(Run& /*run*/) { static const Canary kept; }

void lingering_threads(Run& /*run*/) {
  static Counter registered;
  for (int count = 0; count < 3; ++count) {
    std::thread{[] {
      observe([] { return Amount{0}; });
      registered.add();
      sleep_for_ever();
    }}.detach();
  }
  await("the threads", [] { return registered.get() == 3; });
}

void exception(Run& run) {
  race_with(run, [](Worker& /*worker*/) { throw std::runtime_error{"a \"quoted\" \xff text"}; });
}

void choice(Run& run) {
  race_with(run, [first = true](Worker& /*worker*/) mutable {
    expect(!std::exchange(first, false), "chose {}", random_amount());
  });
}

void abort(Run& run) {
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  race_with(run, [](Worker& /*worker*/) { std::abort(); });
}

void stuck_thread(Run& run) {
  race_with(run, [](Worker& /*worker*/) { await("a miracle", [] { return false; }); });
}

const Scenario scenarios[] = {
    {"sound", "", sound},
    {"wrong-answer", "", wrong_answer},
    {"stale-view", "", stale_view},
    {"moved-view", "", moved_view},
    {"late-use", "", late_use},
    {"leak", "", leak},
    {"lingering", "", lingering_threads},
    {"exception", "", exception},
    {"choice", "", choice},
    {"abort", "", abort},
    {"early-exit", "", [](Run& /*run*/) { _exit(0); }},
    {"failed-exit", "", [](Run& /*run*/) { std::atexit([] { _exit(66); }); }},
    {"stuck-thread", "", stuck_thread},
    {"stuck-exit", "", [](Run& /*run*/) { std::atexit(sleep_for_ever); }},
};

}  // namespace
}  // namespace graft::stress
