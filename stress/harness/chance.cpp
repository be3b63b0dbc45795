#include "harness/chance.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <random>

#include <graft/concurrent/retire.hpp>

namespace graft::stress {
namespace {

// Knuth's MMIX generator, whose high half is good. It is one word, so a new thread costs nothing.
using Engine =
    std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>;

// Apart, since how often graft allocates, and so may pause, depends on timing.
thread_local Engine choices;
thread_local Engine pauses;

constinit thread_local std::atomic<std::int64_t> paused_nanoseconds{0};

std::uint64_t draw(Engine& engine) noexcept { return engine() >> 32U; }

void sleep_briefly(long nanoseconds) noexcept {
  const auto start = std::chrono::steady_clock::now();
  const timespec length{.tv_sec = 0, .tv_nsec = nanoseconds};
  const std::int64_t before = paused_nanoseconds.load(std::memory_order_relaxed);
  nanosleep(&length, nullptr);
  const std::chrono::nanoseconds slept = std::chrono::steady_clock::now() - start;
  paused_nanoseconds.store(before + slept.count(), std::memory_order_relaxed);
}

[[gnu::constructor]] void pause_on_signal() {
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int /*signal*/) {
    const int error = errno;
    sleep_briefly(100'000);
    errno = error;
  };
  sigaction(SIGUSR1, &action, nullptr);
}

}  // namespace

void seed_thread(std::uint64_t seed, std::size_t thread) {
  std::seed_seq sequence{seed, seed >> 32U, std::uint64_t{thread}};
  choices.seed(sequence);
  pauses.seed(~choices());
}

std::size_t random_below(std::size_t limit) noexcept { return (draw(choices) * limit) >> 32U; }

Amount random_amount() noexcept { return (choices() >> 16U) + 1; }

void maybe_pause(std::size_t once_in) noexcept {
  if (draw(pauses) % once_in == 0) sleep_briefly(static_cast<long>(draw(pauses) % 200'000));
}

void rest() noexcept {
  maybe_pause(2);
  if (one_in(4)) concurrent::collect();
}

void interrupt(pthread_t thread) noexcept { pthread_kill(thread, SIGUSR1); }

std::chrono::nanoseconds take_paused_time() noexcept {
  const std::int64_t paused = paused_nanoseconds.load(std::memory_order_relaxed);
  paused_nanoseconds.store(0, std::memory_order_relaxed);
  return std::chrono::nanoseconds{paused};
}

}  // namespace graft::stress
