#include "runtime/support/brief_wait.hpp"

#include <pthread.h>

#include <mutex>
#include <thread>

#include <gtest/gtest.h>

namespace graft::detail {
namespace {

TEST(BriefWait, OutlastsItsYieldsWithACancellationPending) {
  int looks = 0;
  std::jthread{[&] {
    pthread_cancel(pthread_self());
    wait_until([&] { return ++looks == 110; });
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }}.join();
  EXPECT_EQ(looks, 110);
}

TEST(BriefWait, ItsMutexExcludes) {
  constexpr int rounds = 20'000;
  BriefMutex mutex;
  int count = 0;
  const auto add = [&] {
    for (int round = 0; round < rounds; ++round) {
      const std::scoped_lock lock{mutex};
      ++count;
    }
  };
  {
    const std::jthread other{add};
    add();
  }
  EXPECT_EQ(count, 2 * rounds);
}

}  // namespace
}  // namespace graft::detail
