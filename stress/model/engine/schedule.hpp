// Running a plan's threads under Relacy's schedulers, one schedule after another.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stress/model/check.hpp"
#include "stress/model/engine/memory.hpp"
#include "stress/model/engine/trace.hpp"

namespace graft::model {

enum class Search : std::uint8_t { bounded, random, freezing };

/// The threads that are not frozen run in a random schedule.
inline constexpr unsigned tries_of_each_freeze = 4;

struct Outcome {
  std::uint64_t schedules = 0;
  std::string failure;  // Empty if every schedule passed.
  std::string story;
};

/// Stops at the first schedule that fails, and with `wants_story` runs that once more.
Outcome search(const Plan& plan, Snapshot& start, Search kind, bool wants_story);

// The rest is for the running thread.

unsigned running_thread();

/// A place where other threads may run, or where this one may freeze.
void step();

/// A step at which the thread waits for others to do something.
void yield();

/// The bounded search has a bound on stale loads too, or a loop could reread one for ever.
bool may_be_stale();
void count_stale_load();

/// A mutex is a semaphore that starts at one.
struct Semaphore {
  const void* address;
  int initial;
};

void post(Semaphore semaphore);
bool try_wait(Semaphore semaphore);

/// The background thread ends here if no other thread is left to post.
void wait(Semaphore semaphore);

[[noreturn]] void fail(std::string_view why, const Event& event = {});

}  // namespace graft::model
