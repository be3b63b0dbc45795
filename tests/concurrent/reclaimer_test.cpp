// Promise 4, for guards: nothing is freed under a reader, and all else is freed unasked.
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <memory>
#include <mutex>
#include <set>

#include <graft/concurrent.hpp>

#include "tests/support/allocator.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using namespace std::chrono_literals;
using concurrent::defer;
using concurrent::Guard;

class Reclaimer : public testing::Test {
 public:
  Reclaimer() { free_retired(); }
  ~Reclaimer() override { free_retired(); }

  void retire_one(std::size_t bytes = 0) {
    defer([this] { ++freed; }, bytes);
  }

  void retire_chain(int length) {
    defer([this, length] {
      ++freed;
      if (length > 1) retire_chain(length - 1);
    });
  }

  std::atomic<int> freed{0};
};

TEST_F(Reclaimer, NothingIsFreedUnderAReader) {
  PausedThread reader = thread_inside<Guard>();
  retire_one();
  EXPECT_FALSE(concurrent::quiesce(20ms));
  EXPECT_EQ(freed, 0);
  reader.finish();
  free_retired();
  EXPECT_EQ(freed, 1);
}

TEST_F(Reclaimer, BackgroundThreadTakesOnlyTheSignalsOfACrash) {
  sigset_t blocked{};
  defer([&] {
    pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
    ++freed;
  });
  ASSERT_TRUE(eventually([this] { return freed == 1; }));
  EXPECT_EQ(sigismember(&blocked, SIGTERM), 1);
  for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE})
    EXPECT_EQ(sigismember(&blocked, crash), 0);
}

TEST_F(Reclaimer, OnlyTheOutermostGuardEndsProtection) {
  EXPECT_FALSE(concurrent::is_guarded());
  {
    const Guard outer;
    retire_one();
    {
      const Guard inner;
    }
    EXPECT_TRUE(concurrent::is_guarded());
    on_other_thread(concurrent::collect);
    EXPECT_EQ(freed, 0);
  }
  EXPECT_FALSE(concurrent::is_guarded());
  concurrent::collect();
  EXPECT_EQ(freed, 1);
}

TEST_F(Reclaimer, RetireInsideAGuardNeverBlocks) {
  {
    const Guard guard;
    for (int count = 0; count < 20'000; ++count) retire_one();
    concurrent::collect();
    EXPECT_EQ(freed, 0);
  }
  free_retired();
  EXPECT_EQ(freed, 20'000);
}

TEST_F(Reclaimer, RetireAndGuardsGoOnWhileAFreeIsStuck) {
  Event started;
  Event released;
  defer([&] {
    started.set();
    released.wait();
  });
  started.wait();
  on_other_thread([&] {
    const Guard guard;
    retire_one();
  });
  EXPECT_FALSE(concurrent::quiesce(1ms));
  released.set();
  free_retired();
  EXPECT_EQ(freed, 1);
}

TEST_F(Reclaimer, FreesHappenWithoutQuiesce) {
  for (int round = 1; round <= 6; ++round) {  // Enough for the pause of a trickle to stop growing.
    retire_one();
    ASSERT_TRUE(eventually([&] { return freed == round; }));
  }
}

TEST_F(Reclaimer, FreesResumeUnaskedWhenTheReaderLeaves) {
  PausedThread reader = thread_inside<Guard>();
  retire_one();
  concurrent::collect();
  reader.finish();
  EXPECT_TRUE(eventually([&] { return freed == 1; }));
}

TEST_F(Reclaimer, SleepingWorkerHoldsNothingBack) {
  const PausedThread idle{[](const Work& pause) {
    {
      const Guard guard;
    }
    pause();
  }};
  retire_one();
  EXPECT_TRUE(eventually([&] { return freed == 1; }));
}

TEST_F(Reclaimer, OverlappingReadersDoNotStarveIt) {
  PausedThread older = thread_inside<Guard>();
  retire_one();
  EXPECT_FALSE(concurrent::quiesce(0ms));
  const PausedThread newer = thread_inside<Guard>();
  older.finish();
  EXPECT_TRUE(eventually([&] { return freed == 1; }));
}

TEST_F(Reclaimer, QuiesceInsideAGuardFailsAtOnce) {
  const Guard guard;
  EXPECT_ERROR(concurrent::quiesce(1h), inside_scope, "quiesce");
}

TEST_F(Reclaimer, QuiesceTakesTheLongestTimeout) {
  retire_chain(3);
  EXPECT_TRUE(concurrent::quiesce(std::chrono::milliseconds::max()));
  EXPECT_EQ(freed, 3);
}

TEST_F(Reclaimer, QuiesceWaitsForCascades) {
  retire_chain(50);
  free_retired();
  EXPECT_EQ(freed, 50);
}

TEST_F(Reclaimer, QuiesceEndsWhileOthersKeepRetiring) {
  const BusyThread other{[] {
    const Guard guard;
    defer([] {});
  }};
  retire_one();
  free_retired();
  EXPECT_EQ(freed, 1);
}

TEST_F(Reclaimer, RetirableIsReclaimedInAGuardOnceForEachRetire) {
  struct Phoenix final : concurrent::Retirable {
    void reclaim() noexcept override {
      EXPECT_TRUE(concurrent::is_guarded());
      if (++lives < 3) concurrent::retire(*this, 0);
    }
    int lives = 0;
  } phoenix;
  EXPECT_FALSE(with_failed_allocation(0, [&] { concurrent::retire(phoenix, 0); }));
  free_retired();
  EXPECT_EQ(phoenix.lives, 3);
}

TEST_F(Reclaimer, CollectorOutOfMemoryLosesNothing) {
  constexpr int batches = 60;
  for (int index = 0; index < 8; ++index) {
    PausedThread reader = thread_inside<Guard>();
    for (int batch = 0; batch < batches; ++batch) {
      retire_one();
      with_failed_allocation(batch % 8 == index ? 0 : index, concurrent::collect);
    }
    ASSERT_EQ(freed, index * batches);
    reader.finish();
    free_retired();
    ASSERT_EQ(freed, (index + 1) * batches);
  }
}

TEST_F(Reclaimer, HolderIsNamedWithTimeAndBytes) {
  int thread_id = 0;
  PausedThread reader{[&](const Work& pause) {
    thread_id = gettid();
    pthread_setname_np(pthread_self(), "slow-request");
    const Guard guard;
    pause();
  }};
  EXPECT_TRUE(concurrent::holders().empty());
  const auto start = std::chrono::steady_clock::now();
  retire_one(1000);
  EXPECT_FALSE(concurrent::quiesce(2ms));
  retire_one(234);

  const auto holders = concurrent::holders();
  ASSERT_EQ(holders.size(), 1U);
  EXPECT_EQ(holders[0].thread_id, thread_id);
  EXPECT_EQ(holders[0].thread_name, "slow-request");
  EXPECT_EQ(holders[0].bytes, 1234U);
  EXPECT_GE(holders[0].held_for, 1ms);
  EXPECT_LE(holders[0].held_for, std::chrono::steady_clock::now() - start);
  EXPECT_EQ(concurrent::bytes_awaiting_free(), 1234U);

  reader.finish();
  EXPECT_TRUE(concurrent::holders().empty());
  free_retired();
  EXPECT_EQ(concurrent::bytes_awaiting_free(), 0U);
}

TEST_F(Reclaimer, LongestHolderComesFirst) {
  const PausedThread older = thread_inside<Guard>();
  retire_one(100);
  EXPECT_FALSE(concurrent::quiesce(0ms));
  const PausedThread newer = thread_inside<Guard>();
  retire_one(10);
  const auto holders = concurrent::holders();
  ASSERT_EQ(holders.size(), 2U);
  EXPECT_EQ(holders[0].bytes, 110U);
  EXPECT_EQ(holders[1].bytes, 10U);
}

TEST_F(Reclaimer, SomethingThatKeepsRetiringItselfHoldsNothingElseUp) {
  struct Restless final : concurrent::Retirable {
    void reclaim() noexcept override {
      is_going.set();
      if (!should_rest.is_set()) concurrent::retire(*this, 0);
    }
    Event is_going;
    Event should_rest;
  } restless;
  concurrent::retire(restless, 0);
  restless.is_going.wait();
  defer([&] { restless.should_rest.set(); });
  restless.should_rest.wait();
  free_retired();
  EXPECT_EQ(concurrent::bytes_awaiting_free(), 0U);
}

TEST_F(Reclaimer, ForkTakesALockingAllocatorsLockThroughItsHooks) {
  struct Locking final : concurrent::Allocator {
    void* allocate(std::size_t size, std::size_t alignment) noexcept override {
      const std::scoped_lock lock{mutex};
      return concurrent::system_allocator().allocate(size, alignment);
    }
    void free(void* block) noexcept override { concurrent::system_allocator().free(block); }
    void before_fork() noexcept override {
      mutex.lock();
      ++forks;
    }
    void after_fork() noexcept override { mutex.unlock(); }
    std::mutex mutex;
    int forks = 0;
  };
  in_fresh_process_with(own_allocator_variable, "1", [] {
    static auto* const locking = new Locking;
    concurrent::set_allocator(*locking);
    const auto use = [] { concurrent::allocator().free(concurrent::allocate(8)); };
    in_forked_child(use);
    use();
    EXPECT_EQ(locking->forks, 1);
  });
}

TEST_F(Reclaimer, NoAddressIsReusedUnderAGuard) {
  const Guard guard;
  on_other_thread([] {
    std::set<void*> seen;
    for (int count = 0; count < 300; ++count) {
      void* block = concurrent::allocate(48);
      EXPECT_TRUE(seen.insert(block).second);
      concurrent::allocator().free_deferred(block, 48);
      concurrent::collect();
    }
  });
}

TEST_F(Reclaimer, ReadersNeverMeetAFreedNode) {
  struct Node {
    std::atomic<bool> is_freed{false};  // For a build without a sanitizer.
    int data = 1;
  };
  std::vector<Node> nodes(3001);
  std::atomic<Node*> head{&nodes.back()};
  const auto read = [&] {
    const Guard guard;
    const Node* node = head.load(std::memory_order_acquire);
    for (int look = 0; look < 20; ++look) {
      ASSERT_FALSE(node->is_freed.load(std::memory_order_relaxed));
    }
    ASSERT_EQ(node->data, 1);
  };
  {
    const BusyThread reader{read};
    const BusyThread short_lived_readers{[&] { on_other_thread(read); }};
    on_threads(2, [&](int thread) {
      for (auto index = static_cast<std::size_t>(thread); index + 1 < nodes.size(); index += 2) {
        defer([this, old = head.exchange(&nodes[index], std::memory_order_acq_rel)] {
          old->is_freed.store(true, std::memory_order_relaxed);
          old->data = 0;
          ++freed;
        });
        if (index % 8 == 0) concurrent::collect();
      }
    });
  }
  free_retired();
  EXPECT_EQ(freed, 3000);
}

}  // namespace
}  // namespace graft::test
