// FiberScheduler, with Boost.Fiber's own context switches.
#include <graft/boost_fiber.hpp>

#include <unistd.h>

#include <atomic>
#include <boost/fiber/algo/shared_work.hpp>
#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>
#include <set>
#include <vector>

#include "tests/fibers/fixture.hpp"

namespace graft::test {
namespace {

namespace fibers = boost::fibers;

/// A thread's algorithm stays until it exits, so each test has a thread of its own.
template <class Algorithm = fibers::algo::round_robin>
void run_with_scheduler(const Work& work) {
  on_other_thread([&] {
    fibers::use_scheduling_algorithm<FiberScheduler<Algorithm>>();
    work();
  });
}

class BoostFiber : public FiberTest {
 public:
  /// Starts requests at successive versions. Each calls `suspend` in its scope.
  void expect_isolated_requests(fibers::launch policy, const Work& suspend) {
    constexpr long request_count = 4;
    long started_count = 0;
    std::vector<fibers::fiber> requests;
    requests.reserve(request_count);
    for (long index = 0; index < request_count; ++index) {
      requests.emplace_back(policy, [&] {
        EXPECT_EQ(current_view(), 0U);
        const long expected = 10 + started_count++;
        commit_price(expected);
        std::weak_ptr<int> pooled;
        {
          const Scope scope;
          pooled = autorelease_item();
          while (started_count != request_count) boost::this_fiber::yield();
          suspend();
          EXPECT_EQ(get_price(), expected);
          EXPECT_FALSE(pooled.expired());
        }
        EXPECT_TRUE(pooled.expired());
      });
    }
    for (fibers::fiber& request : requests) request.join();
  }
};

TEST_F(BoostFiber, YieldKeepsEachFibersVersionAndPool) {
  run_with_scheduler([&] {
    expect_isolated_requests(fibers::launch::post, boost::this_fiber::yield);
    free_retired();
  });
}

TEST_F(BoostFiber, SleepAndMutexKeepEachFibersVersionAndPool) {
  run_with_scheduler([&] {
    fibers::mutex mutex;
    expect_isolated_requests(fibers::launch::post, [&] {
      const std::scoped_lock lock{mutex};
      boost::this_fiber::sleep_for(std::chrono::microseconds{1});
    });
  });
}

TEST_F(BoostFiber, DispatchedFiberStartsOutsideItsLaunchersScope) {
  run_with_scheduler([&] {
    const Scope scope;
    expect_isolated_requests(fibers::launch::dispatch, boost::this_fiber::yield);
    EXPECT_EQ(get_price(), 1);
  });
}

TEST_F(BoostFiber, SharedWorkKeepsEachFibersVersionAndPool) {
  run_with_scheduler<fibers::algo::shared_work>(
      [&] { expect_isolated_requests(fibers::launch::post, boost::this_fiber::yield); });
}

TEST_F(BoostFiber, AMethodThatBlocksOnAChannelOutlivesItsPatch) {
  run_with_scheduler([&] {
    fibers::buffered_channel<long> channel{2};
    auto factor = std::make_shared<long>(3);
    const std::weak_ptr<long> capture = factor;
    Patch patch{"price"};
    patch.extend<Item>("Item").method(price,
                                      [&channel, factor = std::move(factor)](Item& /*self*/) {
                                        const long value = channel.value_pop();
                                        return value * *factor;
                                      });
    runtime.replace(std::move(patch));

    fibers::fiber request{fibers::launch::dispatch, [&] { EXPECT_EQ(get_price(), 21); }};
    commit_price(2);
    EXPECT_EQ(get_price(), 2);
    EXPECT_FALSE(can_reclaim_all());
    EXPECT_FALSE(capture.expired());
    channel.push(7);
    request.join();
    free_retired();
    EXPECT_TRUE(capture.expired());
  });
}

TEST_F(BoostFiber, ALogSinkThatYieldsGetsOtherFibersLines) {
  struct YieldingSink : LogSink {
    void write(LogTopic /*topic*/, std::string_view /*line*/) noexcept override {
      writer_ids.insert(boost::this_fiber::get_id());
      boost::this_fiber::yield();
    }
    std::set<fibers::fiber::id> writer_ids;
  };
  const auto sink = std::make_shared<YieldingSink>();
  set_log_sink(sink);
  set_trace(LogTopic::commit, true);
  run_with_scheduler([&] {
    const auto commit = [&](const char* name) { runtime.apply(Patch{name}); };
    fibers::fiber first{commit, "first"};
    fibers::fiber second{commit, "second"};
    first.join();
    second.join();
  });
  set_trace(LogTopic::commit, false);
  set_log_sink(nullptr);
  EXPECT_EQ(sink->writer_ids.size(), 2U);
}

TEST_F(BoostFiber, FreePoolsDrainAtThreadExit) {
  std::weak_ptr<int> from_main_fiber;
  std::weak_ptr<int> from_worker_fiber;
  run_with_scheduler([&] {
    from_main_fiber = autorelease_item();
    fibers::fiber{[&] { from_worker_fiber = autorelease_item(); }}.join();
  });
  EXPECT_TRUE(from_main_fiber.expired());
  EXPECT_TRUE(from_worker_fiber.expired());
}

// Debian's Boost.Fiber does not report its switches to ThreadSanitizer, which keeps a call stack
// for each thread, and so cannot follow a fiber that returns on another.
#ifndef GRAFT_THREAD_SANITIZER
/// Counts the fibers that have been destroyed. Their threads must outlive them, since
/// AddressSanitizer keeps a frame's variables with the thread that entered it.
struct CountingStackAllocator {
  boost::context::stack_context allocate() { return allocator.allocate(); }
  void deallocate(boost::context::stack_context& stack) {
    allocator.deallocate(stack);
    ++*destroyed_count;
  }

  std::atomic<int>* destroyed_count;
  fibers::fixedsize_stack allocator;
};

TEST_F(BoostFiber, MigratesBetweenScopesAndNeverInsideOne) {
  constexpr int request_count = 8;
  std::atomic<int> migrated_count{0};
  std::atomic<int> destroyed_count{0};
  const auto serve_request = [&] {
    const Snapshot request = Snapshot::newest();
    const int first_thread_id = gettid();
    while (gettid() == first_thread_id) boost::this_fiber::yield();
    if (++migrated_count == request_count) commit_price(2);
    const Scope scope{request};
    const int thread_id = gettid();
    for (int round = 0; round < 100 || migrated_count != request_count; ++round) {
      boost::this_fiber::yield();
      EXPECT_EQ(gettid(), thread_id);
      EXPECT_EQ(get_price(), 1);
    }
  };
  on_threads(2, [&](int index) {
    fibers::use_scheduling_algorithm<FiberScheduler<fibers::algo::shared_work>>();
    for (int count = 0; index == 0 && count < request_count; ++count) {
      fibers::fiber{std::allocator_arg, CountingStackAllocator{&destroyed_count, {}}, serve_request}
          .detach();
    }
    while (destroyed_count != request_count) {
      boost::this_fiber::yield();
      std::this_thread::yield();
    }
  });
  EXPECT_EQ(get_price(), 2);
}
#endif

}  // namespace
}  // namespace graft::test
