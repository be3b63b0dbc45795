#include <graft/concurrent/pointer_array.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "tests/support/allocator.hpp"
#include "tests/support/errors.hpp"

namespace graft::test {
namespace {

using concurrent::Guard;
using Numbers = std::vector<int>;

Numbers count_to(int end) {
  Numbers numbers(static_cast<std::size_t>(end));
  std::ranges::iota(numbers, 0);
  return numbers;
}

Numbers values(const auto& enumerator) {
  Numbers found;
  for (const int* entry : enumerator) found.push_back(*entry);
  return found;
}

bool is_odd(const int* entry) { return *entry % 2 != 0; }

class PointerArray : public testing::Test {
 public:
  static constexpr int threads = 4;
  static constexpr int each = 5000;
  static constexpr int total = threads * each;

  const int* number(int value) const { return &numbers_[static_cast<std::size_t>(value)]; }

  void append(int first, int end) {
    for (int value = first; value < end; ++value) array.append(number(value));
  }

  Numbers contents() const {
    const Guard guard;
    return values(array.forward());
  }

  concurrent::PointerArray<const int> array;

 private:
  Numbers numbers_ = count_to(total);
};

TEST_F(PointerArray, StartsEmpty) {
  const Guard guard;
  EXPECT_EQ(array.count(), 0U);
  EXPECT_EQ(array.get(0), nullptr);
  EXPECT_FALSE(array.find(number(0)));
  EXPECT_EQ(values(array.forward()), Numbers{});
  EXPECT_EQ(values(array.reverse()), Numbers{});
  EXPECT_EQ(array.remove_if(is_odd), 0U);
}

TEST_F(PointerArray, KeepsOrderThroughGrowth) {
  for (std::size_t index = 0; index < 100; ++index) {
    const int* entry = number(static_cast<int>(index));
    ASSERT_EQ(array.append(entry), index);
    ASSERT_EQ(array.count(), index + 1);
    ASSERT_EQ(array.get(index), entry);
    ASSERT_EQ(array.get(index + 1), nullptr);
  }
  EXPECT_EQ(array.get(SIZE_MAX), nullptr);
  EXPECT_EQ(contents(), count_to(100));
}

TEST_F(PointerArray, GrowsFromItsFirstEntries) {
  const std::array first{number(0), number(1)};
  for (const std::size_t count : {0U, 2U}) {
    concurrent::PointerArray<const int> seeded{std::span{first}.first(count)};
    EXPECT_EQ(seeded.append(number(7)), count);
    const Guard guard;
    EXPECT_EQ(values(seeded.forward()), count == 0 ? Numbers{7} : (Numbers{0, 1, 7}));
  }
}

TEST_F(PointerArray, ReversesTheFirstN) {
  append(0, 4);
  const Guard guard;
  EXPECT_EQ(values(array.reverse()), (Numbers{3, 2, 1, 0}));
  EXPECT_EQ(values(array.reverse(0)), Numbers{});
  EXPECT_EQ(values(array.reverse(2)), (Numbers{1, 0}));
  EXPECT_EQ(values(array.reverse(4)), (Numbers{3, 2, 1, 0}));
  EXPECT_EQ(array.reverse(5).size(), 4U);
}

TEST_F(PointerArray, FindsTheFirstMatch) {
  append(0, 3);
  append(0, 3);
  EXPECT_EQ(array.find(number(2)), 2U);
  EXPECT_FALSE(array.find(number(3)));
  EXPECT_FALSE(array.find(nullptr));
}

TEST_F(PointerArray, RefusesNull) {
  EXPECT_ERROR(array.append(nullptr), invalid_argument, "null");
  EXPECT_EQ(array.count(), 0U);
  const std::array<const int*, 2> entries{number(0), nullptr};
  EXPECT_ERROR(concurrent::PointerArray<const int>{entries}, invalid_argument, "null");
}

TEST_F(PointerArray, EnumerationWithoutAGuardIsAnError) {
  EXPECT_ERROR(array.forward(), no_scope, "Guard");
  append(0, 1);
  EXPECT_ERROR(array.reverse(), no_scope, "Guard");
  EXPECT_ERROR(array.reverse(1), no_scope, "Guard");
}

TEST_F(PointerArray, IteratorsStepAndCompareBothWays) {
  append(0, 4);
  const Guard guard;
  const auto check = [](const auto& entries, const Numbers& expected) {
    auto place = entries.begin();
    EXPECT_EQ(**place++, expected[0]);
    EXPECT_EQ(**place, expected[1]);
    EXPECT_EQ(**(place + 2), expected[3]);
    EXPECT_EQ(++place, entries.begin() + 2);
    EXPECT_NE(entries.end(), place);
    EXPECT_EQ(entries.end(), place + 2);
    EXPECT_EQ(entries.end() - entries.begin(), 4);
  };
  check(array.forward(), {0, 1, 2, 3});
  check(array.reverse(), {3, 2, 1, 0});
}

TEST_F(PointerArray, EnumeratorOutlastsGrowthAndRemoval) {
  append(0, 3);
  const Guard guard;
  const auto before = array.forward();
  on_other_thread([&] {
    append(3, 100);
    array.remove_if(is_odd);
    concurrent::collect();
  });
  EXPECT_EQ(values(before), count_to(3));
}

TEST_F(PointerArray, RemovalKeepsTheOrderOfTheRest) {
  append(0, 7);
  EXPECT_EQ(array.remove_if(is_odd), 3U);
  EXPECT_EQ(array.remove_if(is_odd), 0U);
  EXPECT_EQ(array.append(number(9)), 4U);
  EXPECT_EQ(contents(), (Numbers{0, 2, 4, 6, 9}));
}

TEST_F(PointerArray, RemovalShrinksIt) {
  append(0, 1);
  const long small = live_bytes();
  append(1, total);
  EXPECT_GT(live_bytes(), small + total);
  array.remove_if([](const int* entry) { return *entry != 0; });
  EXPECT_LT(live_bytes(), small + 256);
}

TEST_F(PointerArray, PredicateThatThrowsChangesNothing) {
  append(0, 5);
  const auto fail_late = [](const int* entry) { return *entry < 3 ? true : throw std::bad_cast{}; };
  EXPECT_THROW(array.remove_if(fail_late), std::bad_cast);
  append(5, 6);
  EXPECT_EQ(contents(), count_to(6));
}

TEST_F(PointerArray, FailedGrowthChangesNothing) {
  append(0, 1);
  int failures = 0;
  for (int value = 1; value < 100; ++value) {
    try {
      with_failed_allocation(0, [&] { array.append(number(value)); });
    } catch (const std::bad_alloc&) {
      ++failures;
      ASSERT_EQ(contents(), count_to(value));
      array.append(number(value));
    }
  }
  EXPECT_GT(failures, 0);
  EXPECT_EQ(contents(), count_to(100));
}

TEST_F(PointerArray, FailedRemovalChangesNothing) {
  append(0, 6);
  int end = 6;
  for (bool removed = false; !removed; ++end) {
    try {
      with_failed_allocation(end - 6, [&] { array.remove_if(is_odd); });
      removed = true;
    } catch (const std::bad_alloc&) {
      append(end, end + 1);
      ASSERT_EQ(contents(), count_to(end + 1));
    }
  }
  EXPECT_GT(end, 7);
  EXPECT_EQ(array.remove_if(is_odd), 0U);
}

TEST_F(PointerArray, AppendsFromManyThreadsAllArriveAtTheirOwnIndex) {
  std::vector<std::size_t> places(total);
  on_threads(threads, [&](int thread) {
    for (int value = thread * each; value < (thread + 1) * each; ++value) {
      places[static_cast<std::size_t>(value)] = array.append(number(value));
    }
  });
  ASSERT_EQ(array.count(), places.size());
  for (int value = 0; value < total; ++value) {
    ASSERT_EQ(array.get(places[static_cast<std::size_t>(value)]), number(value));
  }
}

TEST_F(PointerArray, EnumeratorsArePrefixesOfEachOther) {
  Numbers longest;
  const auto look = [&] {
    const Guard guard;
    Numbers seen = values(array.reverse());
    std::ranges::reverse(seen);
    ASSERT_GE(seen.size(), longest.size());
    ASSERT_TRUE(std::equal(longest.begin(), longest.end(), seen.begin()));
    longest = std::move(seen);
  };
  {
    const BusyThread reader{look};
    on_threads(threads, [&](int thread) { append(thread * each, (thread + 1) * each); });
  }
  look();
  EXPECT_EQ(longest, contents());
}

TEST_F(PointerArray, AppendPublishesWhatTheEntryPointsTo) {
  Numbers written(each);
  const BusyThread reader{[&] {
    const Guard guard;
    for (const int* entry : array.reverse()) ASSERT_EQ(*entry, 1);
  }};
  for (int& entry : written) {
    entry = 1;
    array.append(&entry);
  }
  reader.await_round();
}

TEST_F(PointerArray, RacingRemovalsLoseNoAppendAndCountEachEntryOnce) {
  std::atomic<std::size_t> removed{0};
  const auto remove = [&] {
    removed.fetch_add(array.remove_if(is_odd), std::memory_order_relaxed);
  };
  {
    const BusyThread first{remove};
    const BusyThread second{remove};
    on_threads(threads, [&](int thread) { append(thread * each, (thread + 1) * each); });
  }
  remove();
  EXPECT_EQ(removed, total / 2U);
  std::array<int, threads> expected{};  // Each thread's entries stay in their order.
  for (const int value : contents()) {
    int& next = expected.at(static_cast<std::size_t>(value / each));
    ASSERT_EQ(value % each, next);
    next += 2;
  }
  EXPECT_EQ(array.count(), total / 2U);
}

TEST_F(PointerArray, RemovalOvertakenAtEachAllocationStillRemoves) {
  for (int index = 0;; ++index) {
    array.remove_if([](const int*) { return true; });
    append(0, 6);
    PausedThread remover = frozen_at_allocation(index, [&] { array.remove_if(is_odd); });
    if (!remover.has_paused()) break;
    for (int value = 6; value < 40; value += 2) array.append(number(value));
    if (index % 2 == 0) array.remove_if([](const int* entry) { return *entry == 0; });
    remover.finish();
    Numbers expected;
    for (int value = index % 2 == 0 ? 2 : 0; value < 40; value += 2) expected.push_back(value);
    ASSERT_EQ(contents(), expected) << "allocation " << index;
  }
}

TEST_F(PointerArray, AppenderFrozenInsideGrowthHoldsNobodyUp) {
  for (int index = 0; index < 4; ++index) {
    concurrent::PointerArray<const int> fresh;
    PausedThread appender = frozen_at_allocation(index, [&] {
      for (int value = 0; value < 100; ++value) fresh.append(number(value));
    });
    ASSERT_TRUE(appender.has_paused());
    const std::size_t before = fresh.count();
    for (int value = 100; value < 200; ++value) fresh.append(number(value));
    EXPECT_EQ(fresh.count(), before + 100);
    appender.finish();
    const Guard guard;
    Numbers all = values(fresh.forward());
    std::ranges::sort(all);
    EXPECT_EQ(all, count_to(200));
  }
}

// If an appender swapped in a copy without its entry, a removal could seal that copy too, and lose
// its own swap to the next copy, for ever.
TEST_F(PointerArray, AppendThatMeetsARemovalsSealFinishesWithItsSwapAndCannotLivelock) {
  using concurrent::detail::Block;
  concurrent::start_reclaimer();
  concurrent::detail::UntypedArray untyped;
  std::atomic<Block*> sealed{nullptr};
  BusyThread appender{[&] {
    const Guard guard;
    untyped.append(number(0));
    for (int value = 1; value < 8; ++value) {
      untyped.block()->claim(concurrent::detail::seal());  // A removal's first step.
      sealed = untyped.block();
      untyped.append(number(value));
    }
    sealed = nullptr;
    untyped.remove_if([](void*, const void*) { return true; }, nullptr);
  }};
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    appender.freeze([&] {
      const Guard guard;
      if (Block* old = sealed; old != nullptr && untyped.block() != old) {
        EXPECT_EQ(untyped.block()->count(), old->count() + 1);
      }
    });
  }
}

TEST_F(PointerArray, AppenderFrozenAnywhereHoldsNobodyUp) {
  concurrent::start_reclaimer();
  BusyThread appender{[&] {
    append(100, 140);
    ASSERT_EQ(array.remove_if([](const int* entry) { return *entry >= 100; }), 40U);
  }};
  for (int round = 0; round < 100; ++round) {
    appender.freeze([&] {
      append(0, 100);
      EXPECT_TRUE(array.find(number(99)));
      EXPECT_EQ(array.remove_if([](const int* entry) { return *entry < 100; }), 100U);
    });
  }
}

}  // namespace
}  // namespace graft::test
