// Promise 5, and threads at `fork` and at exit.
#include <graft/concurrent/threads.hpp>

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <memory>

#include <graft/concurrent.hpp>

#include "tests/support/allocator.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using namespace std::chrono_literals;
using concurrent::Guard;
using concurrent::is_thread_registered;
using concurrent::registered_thread_count;

void open_a_guard() { const Guard guard; }

/// The count, once this thread and the reclaimer are in it.
std::size_t settled_thread_count() {
  static_cast<void>(live_blocks());
  concurrent::register_thread();
  return registered_thread_count();
}

TEST(ThreadRegistry, ThreadRegistersOnItsFirstGuardAndLeavesAtExit) {
  const std::size_t before = settled_thread_count();
  on_other_thread([&] {
    EXPECT_FALSE(is_thread_registered());
    open_a_guard();
    EXPECT_TRUE(is_thread_registered());
    EXPECT_EQ(registered_thread_count(), before + 1);
  });
  EXPECT_EQ(registered_thread_count(), before);
}

TEST(ThreadRegistry, ExplicitRegistrationCanBeRepeatedAndUndone) {
  const std::size_t before = settled_thread_count();
  on_other_thread([&] {
    concurrent::unregister_thread();
    concurrent::register_thread();
    concurrent::register_thread();
    EXPECT_EQ(registered_thread_count(), before + 1);
    EXPECT_FALSE(with_failed_allocation(0, open_a_guard));
    concurrent::unregister_thread();
    EXPECT_FALSE(is_thread_registered());
    EXPECT_EQ(registered_thread_count(), before);
    open_a_guard();
    EXPECT_TRUE(is_thread_registered());
  });
  EXPECT_EQ(registered_thread_count(), before);
}

TEST(ThreadRegistry, UnregisteringInsideAGuardIsAnError) {
  const Guard guard;
  EXPECT_ERROR(concurrent::unregister_thread(), inside_scope, "unregister");
  EXPECT_TRUE(is_thread_registered());
}

TEST(ThreadRegistry, FirstGuardOutOfMemoryCanBeTriedAgain) {
  in_fresh_process([] {
    EXPECT_THROW(with_failed_allocation(0, open_a_guard), std::bad_alloc);
    EXPECT_FALSE(concurrent::is_guarded());
    EXPECT_FALSE(is_thread_registered());
    open_a_guard();
    EXPECT_EQ(registered_thread_count(), 1U);
  });
}

TEST(ThreadRegistry, ChurnReusesRecords) {
  const std::size_t threads = settled_thread_count();
  const long before = live_blocks();
  on_threads(4, [](int) {
    for (int count = 0; count < 50; ++count) on_other_thread(open_a_guard);
  });
  EXPECT_LE(live_blocks(), before + 8);
  EXPECT_EQ(registered_thread_count(), threads);
}

TEST(ThreadRegistry, GuardInALateThreadDestructorLeavesNoRecordBehind) {
  const std::size_t before = settled_thread_count();
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, [](void*) { open_a_guard(); }), 0);
  on_other_thread([&] {
    open_a_guard();
    pthread_setspecific(key, &key);
  });
  pthread_key_delete(key);
  EXPECT_EQ(registered_thread_count(), before);
}

TEST(ThreadRegistry, GuardThatAThreadDestructorClosesProtectsUntilThen) {
  const std::size_t before = settled_thread_count();
  const auto close = [](void* guard) {
    EXPECT_TRUE(concurrent::is_guarded());
    delete static_cast<Guard*>(guard);
  };
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, close), 0);
  on_other_thread([&] { pthread_setspecific(key, new Guard); });
  pthread_key_delete(key);
  EXPECT_EQ(registered_thread_count(), before);
}

TEST(ThreadRegistry, GuardClosedAfterItsThreadHasUnregisteredStopsTheProgram) {
  expect_abort(
      [] {
        static pthread_key_t key{};
        pthread_key_create(&key, [](void* guard) {
          if (is_thread_registered()) {
            pthread_setspecific(key, guard);
          } else {
            delete static_cast<Guard*>(guard);
          }
        });
        on_other_thread([] { pthread_setspecific(key, new Guard); });
      },
      "closed on the wrong thread");
}

TEST(ThreadRegistry, ThreadThatEndsInsideAGuardHoldsNothingBack) {
  alignas(Guard) std::byte never_closed[sizeof(Guard)];
  on_other_thread([&] { new (never_closed) Guard; });
  concurrent::defer([] {});
  EXPECT_TRUE(concurrent::quiesce(40s));
}

TEST(ThreadRegistry, GuardClosedOnTheWrongThreadStopsTheProgram) {
  expect_abort(
      [] {
        auto guard = std::make_unique<Guard>();
        on_other_thread([&] { guard.reset(); });
      },
      "closed on the wrong thread");
}

// The C library gives the second thread the thread-local block of the first.
TEST(ThreadRegistry, GuardOfAnEndedThreadIsNotTakenForTheNextThreadsOwn) {
  expect_abort(
      [] {
        std::unique_ptr<Guard> left;
        on_other_thread([&] { left = std::make_unique<Guard>(); });
        on_other_thread([&] {
          const Guard own;
          left.reset();
        });
      },
      "closed on the wrong thread");
}

TEST(ThreadRegistry, GuardClosedOutOfOrderStopsTheProgram) {
  expect_abort(
      [] {
        auto outer = std::make_unique<Guard>();
        const Guard inner;
        outer.reset();
      },
      "closed out of order");
}

TEST(Membarrier, ZeroInTheEnvironmentTurnsItOff) {
  in_fresh_process_with("GRAFT_MEMBARRIER", "0",
                        [] { EXPECT_FALSE(concurrent::uses_membarrier()); });
}

TEST(Membarrier, IsOtherwiseUsedWhereTheKernelHasIt) {
  in_fresh_process_with("GRAFT_MEMBARRIER", "", [] {
    const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    EXPECT_EQ(concurrent::uses_membarrier(),
              commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0);
  });
}

TEST(Fork, ChildDoesNotWaitForThreadsThatNoLongerExist) {
  std::atomic<int> freed{0};
  {
    const PausedThread reader = thread_inside<Guard>();
    concurrent::defer([&] { ++freed; });
    in_forked_child([&] {
      EXPECT_EQ(registered_thread_count(), concurrent::is_thread_registered() ? 1U : 0U);
      free_retired();
      EXPECT_EQ(freed, 1);
    });
    EXPECT_EQ(freed, 0);
  }
  free_retired();
}

TEST(Fork, GuardThatWasOpenStillProtectsInTheChild) {
  auto guard = std::make_unique<Guard>();
  in_forked_child([&] {
    std::atomic<bool> freed{false};
    concurrent::defer([&] { freed = true; });
    open_a_guard();
    const auto holders = concurrent::holders();
    ASSERT_EQ(holders.size(), 1U);
    EXPECT_EQ(holders[0].thread_id, gettid());
    EXPECT_FALSE(freed);
    guard.reset();
    EXPECT_TRUE(eventually([&] { return freed.load(); }));
  });
}

TEST(Fork, ChildTakesOverFromAReclaimerThatWasBusy) {
  Event started;
  Event released;
  concurrent::defer([&] {
    started.set();
    released.wait();
  });
  started.wait();
  in_forked_child([] {
    bool freed = false;
    concurrent::defer([&] { freed = true; });
    free_retired();
    EXPECT_TRUE(freed);
  });
  released.set();
  free_retired();
}

TEST(Exit, IsCleanWithThreadsStillRunning) {
  in_fresh_process([] {
    static auto* const array = new concurrent::PointerArray<const char>;
    for (int count = 0; count < 2; ++count) {
      keep_running([] {
        array->append("entry");
        array->remove_if([](const char*) { return true; });
      });
    }
    keep_running(concurrent::collect);
  });
}

TEST(Exit, WhatAReaderStillHoldsBackIsNoLeak) {
  in_fresh_process([] {
    static auto* const reader = new PausedThread{thread_inside<Guard>()};
    for (int count = 0; count < 5; ++count) {
      concurrent::defer([] {});
      concurrent::collect();
    }
    EXPECT_TRUE(reader->has_paused());
  });
}

TEST(Exit, StaticDestructorCanGuardRetireAndQuiesce) {
  struct Last {
    ~Last() {
      open_a_guard();
      concurrent::defer([] { std::cerr << "freed at exit"; });
      if (concurrent::quiesce(40s)) std::cerr << ", quiet";
    }
  };
  in_fresh_process(
      [] {
        static const Last last;
        concurrent::defer([] {});
      },
      "freed at exit, quiet");
}

}  // namespace
}  // namespace graft::test
