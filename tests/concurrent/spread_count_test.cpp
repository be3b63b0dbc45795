#include <graft/concurrent/spread_count.hpp>

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/allocator.hpp"

namespace graft::test {
namespace {

using concurrent::Guard;

struct Count final : concurrent::SpreadCount {
  void on_zero() noexcept override { ++zeros; }

  int zeros_so_far() const {
    free_retired();
    return zeros;
  }

  void guarded_add() {
    const Guard guard;
    add();
  }

  void guarded_drop() {
    const Guard guard;
    drop();
  }

  std::atomic<int> zeros{0};
};

TEST(SpreadCount, ZeroIsOnlyReportedAfterClose) {
  Count count;
  count.guarded_add();
  count.guarded_drop();
  EXPECT_EQ(count.zeros_so_far(), 0);
  count.close();
  EXPECT_EQ(count.zeros_so_far(), 1);
}

TEST(SpreadCount, ZeroWaitsForUsersOfEveryKind) {
  Count count;
  on_other_thread([&] { count.guarded_add(); });
  count.guarded_add();
  count.add();
  EXPECT_EQ(count.estimate(), 3U);
  on_other_thread([&] { count.drop(); });
  EXPECT_EQ(count.estimate(), 2U);
  count.close();
  count.guarded_drop();
  EXPECT_EQ(count.zeros_so_far(), 0);
  count.guarded_drop();
  EXPECT_EQ(count.zeros_so_far(), 1);
}

TEST(SpreadCount, NewcomerCanJoinUntilZero) {
  Count count;
  count.guarded_add();
  count.close();
  EXPECT_EQ(count.zeros_so_far(), 0);
  ASSERT_TRUE(count.try_add());
  count.drop();
  EXPECT_EQ(count.zeros_so_far(), 0);
  count.drop();
  EXPECT_FALSE(count.try_add());
  EXPECT_EQ(count.zeros_so_far(), 1);
}

TEST(SpreadCount, GuardFromBeforeCloseMayStillAdd) {
  Count count;
  PausedThread late{[&](const Work& pause) {
    const Guard guard;
    pause();
    count.add();
  }};
  count.close();
  concurrent::collect();
  late.finish();
  EXPECT_EQ(count.zeros_so_far(), 0);
  count.drop();
  EXPECT_EQ(count.zeros_so_far(), 1);
}

TEST(SpreadCount, ManyCountsStayApartAndStartAtZeroWhenReused) {
  for (int generation = 0; generation < 2; ++generation) {
    std::vector<Count> counts(600);
    for (std::size_t index = 0; index < counts.size(); ++index) {
      for (std::size_t user = 0; user < index % 3; ++user) counts[index].guarded_add();
    }
    for (std::size_t index = 0; index < counts.size(); ++index) {
      EXPECT_EQ(counts[index].estimate(), index % 3);
      counts[index].close();
      for (std::size_t user = 0; user < index % 3; ++user) counts[index].drop();
    }
    free_retired();
    for (const Count& count : counts) ASSERT_EQ(count.zeros, 1);
  }
}

TEST(SpreadCount, CountsWithoutMemory) {
  Count count;
  {
    const Guard guard;
    with_failed_allocation(0, [&] { count.add(); });
  }
  EXPECT_EQ(count.estimate(), 1U);
  count.guarded_drop();
  count.close();
  EXPECT_EQ(count.zeros_so_far(), 1);
}

TEST(SpreadCount, EstimateNeverMissesALastingUser) {
  Count count;
  count.guarded_add();
  {
    const BusyThread first{[&] {
      count.guarded_add();
      count.drop();
    }};
    const BusyThread second{[&] {
      count.add();
      count.guarded_drop();
    }};
    for (int look = 0; look < 20'000; ++look) {
      ASSERT_GE(static_cast<std::int64_t>(count.estimate()), 1);
    }
  }
  EXPECT_EQ(count.estimate(), 1U);
  count.drop();
  count.close();
  EXPECT_EQ(count.zeros_so_far(), 1);
}

TEST(SpreadCount, CloseRacingWithUsersReportsZeroOnceAndLast) {
  for (int round = 0; round < 20; ++round) {
    Count count;
    count.guarded_add();
    {
      const BusyThread user{[&] {
        count.guarded_add();
        count.guarded_drop();
      }};
      count.close();
      ASSERT_EQ(count.zeros_so_far(), 0);
    }
    count.drop();
    ASSERT_EQ(count.zeros_so_far(), 1);
  }
}

}  // namespace
}  // namespace graft::test
