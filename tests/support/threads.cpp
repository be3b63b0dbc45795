#include "tests/support/threads.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <latch>
#include <utility>
#include <vector>

#include <graft/concurrent/retire.hpp>

#include "tests/support/allocator.hpp"

namespace graft::test {
namespace {

using namespace std::chrono_literals;

constexpr auto patience = 40s;

enum class Freeze : std::uint8_t { none, asked, frozen, released };
constinit std::atomic<Freeze> freeze_state{Freeze::none};

void stay_frozen(int /*signal*/) {
  if (is_inside_allocator()) {
    freeze_state = Freeze::none;
    return;
  }
  const int saved_errno = errno;
  freeze_state = Freeze::frozen;
  while (freeze_state == Freeze::frozen) std::this_thread::sleep_for(20us);
  freeze_state = Freeze::none;
  errno = saved_errno;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(20us);
  }
  return true;
}

void free_retired() { EXPECT_TRUE(concurrent::quiesce(patience)); }

void Event::wait() const {
  EXPECT_TRUE(eventually([this] { return is_set(); })) << "an event never came";
}

void on_other_thread(const Work& work) { std::thread{work}.join(); }

void on_threads(int count, const std::function<void(int)>& work) {
  std::latch start{count};
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      work(index);
    });
  }
}

PausedThread::PausedThread(std::function<void(const Work&)> work)
    : thread_([this, work = std::move(work)] {
        work([this] {
          paused_.set();
          resumed_.wait();
        });
        ended_.set();
      }) {
  EXPECT_TRUE(eventually([this] { return paused_.is_set() || ended_.is_set(); }));
}

void PausedThread::finish() {
  resumed_.set();
  if (thread_.joinable()) thread_.join();
}

BusyThread::BusyThread(Work work)
    : thread_([this, work = std::move(work)] {
        // Relaxed, so that the count orders nothing and hides no race from ThreadSanitizer.
        for (; !stop_.is_set(); rounds_.fetch_add(1, std::memory_order_relaxed)) work();
      }) {
  await_round();
}

BusyThread::~BusyThread() {
  stop_.set();
  thread_.join();
}

void BusyThread::await_round() const {
  const long wanted = rounds_.load(std::memory_order_relaxed) + 2;
  EXPECT_TRUE(eventually([&] { return rounds_.load(std::memory_order_relaxed) >= wanted; }));
}

void BusyThread::freeze(const Work& meanwhile) {
  struct sigaction action{};
  action.sa_handler = stay_frozen;
  ASSERT_EQ(sigaction(SIGUSR1, &action, nullptr), 0);
  ASSERT_TRUE(eventually([this] {
    if (freeze_state == Freeze::none) {
      freeze_state = Freeze::asked;
      pthread_kill(thread_.native_handle(), SIGUSR1);
    }
    return freeze_state == Freeze::frozen;
  }));
  meanwhile();
  freeze_state = Freeze::released;
  ASSERT_TRUE(eventually([] { return freeze_state == Freeze::none; }));
}

}  // namespace graft::test
