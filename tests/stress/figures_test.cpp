// The percentiles and the memory trend that graft-stress reports.
#include <gtest/gtest.h>

#include "harness/histogram.hpp"
#include "program/memory_trend.hpp"

namespace graft::stress {
namespace {

TEST(StressLatency, PercentileIsAtMostAnEighthTooHighAtAnyScale) {
  for (std::uint64_t value = 0; value < UINT64_MAX / 4; value += 1 + (value / 7)) {
    Histogram histogram;
    histogram.add(value);
    histogram.add(UINT64_MAX);
    ASSERT_GE(histogram.percentile(0.5), value);
    ASSERT_LE(histogram.percentile(0.5), value + (value / 8));
    ASSERT_EQ(histogram.percentile(1), UINT64_MAX);
  }
}

TEST(StressLatency, MergedHistogramHasTheTailOfEither) {
  Histogram quick;
  Histogram slow;
  EXPECT_EQ(quick.percentile(0.5), 0U);
  for (int count = 0; count < 995; ++count) quick.add(7);
  for (int count = 0; count < 5; ++count) slow.add(1000);
  quick.add(slow);
  EXPECT_EQ(quick.percentile(0.99), 7U);
  EXPECT_EQ(quick.percentile(0.999), 1000U);
}

TEST(StressMemory, LeakShowsAsGrowthAndAWarmUpOrASpikeDoesNot) {
  MemoryTrend leaking;
  MemoryTrend flat;
  for (std::int64_t step = 0; step < 10'000; ++step) {
    const auto seconds = static_cast<double>(step);
    leaking.add({seconds, step});
    flat.add({seconds, step == 8192 ? 9000 : std::min<std::int64_t>(step, 2000)});
  }
  EXPECT_NEAR(static_cast<double>(leaking.growth()), 5000, 300);
  EXPECT_LE(leaking.samples().size(), 64U);
  EXPECT_EQ(flat.growth(), 0);
}

}  // namespace
}  // namespace graft::stress
