// Seeded choices, and the pauses that vary how threads interleave.
#pragma once

#include <pthread.h>

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "harness/history.hpp"

namespace graft::stress {

/// Starts the calling thread's own sequence of choices.
void seed_thread(std::uint64_t seed, std::size_t thread);

std::size_t random_below(std::size_t limit) noexcept;
inline bool one_in(std::size_t times) noexcept { return random_below(times) == 0; }

/// Never zero, and all but surely different from every other.
Amount random_amount() noexcept;

/// Once in so many calls, sleeps for about as long as a few commits take.
void maybe_pause(std::size_t once_in = 256) noexcept;

/// What a writer does between commits: at times it lets caches fill, and at times it frees what has
/// expired, so that a free that comes too early comes while its readers are still there.
void rest() noexcept;

/// Makes `thread` pause at whichever instruction it has reached.
void interrupt(pthread_t thread) noexcept;

/// How long the calling thread has spent in all of these since it last asked.
std::chrono::nanoseconds take_paused_time() noexcept;

}  // namespace graft::stress
