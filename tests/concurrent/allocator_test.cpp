#include <graft/concurrent/allocator.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include <graft/concurrent.hpp>

#include "tests/support/allocator.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using concurrent::Allocator;

std::span<char> bytes(void* block, std::size_t size) { return {static_cast<char*>(block), size}; }

bool is_aligned(const void* block, std::size_t alignment) {
  return block != nullptr && reinterpret_cast<std::uintptr_t>(block) % alignment == 0;
}

// "Minimal" is the tests' own allocator, which overrides only `allocate` and `free`.
class EachAllocator : public testing::TestWithParam<std::string_view> {
 public:
  static Allocator& subject() {
    if (GetParam() == "System") return concurrent::system_allocator();
    return GetParam() == "Scalable" ? concurrent::scalable_allocator() : concurrent::allocator();
  }
};

TEST_P(EachAllocator, AlignsAndZeroes) {
  for (std::size_t alignment = 1; alignment <= 8192; alignment *= 2) {
    for (const std::size_t size : {1U, 24U, 5000U}) {
      void* dirty = subject().allocate(size, alignment);
      ASSERT_TRUE(is_aligned(dirty, alignment));
      std::ranges::fill(bytes(dirty, size), 'x');
      subject().free(dirty);

      void* clean = subject().allocate_zeroed(size, alignment);
      ASSERT_TRUE(is_aligned(clean, alignment));
      EXPECT_EQ(std::ranges::count(bytes(clean, size), 0), static_cast<long>(size));
      subject().free(clean);
    }
  }
}

TEST_P(EachAllocator, ReallocationKeepsContentsAndAlignment) {
  for (const std::size_t alignment : {8U, 256U}) {
    void* block = nullptr;
    std::size_t old_size = 0;
    for (const std::size_t size : {10U, 100'000U, 3U, 0U}) {
      block = subject().reallocate(block, old_size, size, alignment);
      ASSERT_TRUE(is_aligned(block, alignment));
      const std::size_t kept = std::min(old_size, size);
      EXPECT_EQ(std::ranges::count(bytes(block, kept), 'x'), static_cast<long>(kept));
      std::ranges::fill(bytes(block, size), 'x');
      old_size = size;
    }
    subject().free(block);
  }
}

TEST_P(EachAllocator, DeferredFreeWaitsForGuards) {
  free_retired();
  {
    const concurrent::Guard guard;
    void* block = subject().allocate_zeroed(64, 8);
    on_other_thread([&] {
      subject().free_deferred(block, 64);
      concurrent::collect();
    });
    EXPECT_EQ(std::ranges::count(bytes(block, 64), 0), 64);
    EXPECT_EQ(concurrent::bytes_awaiting_free(), 64U);
  }
  free_retired();
  EXPECT_EQ(concurrent::bytes_awaiting_free(), 0U);
}

INSTANTIATE_TEST_SUITE_P(Allocator, EachAllocator, testing::Values("System", "Scalable", "Minimal"),
                         [](const auto& each) { return std::string{each.param}; });

TEST(Allocator, FailureLeavesTheBlockUntouched) {
  Allocator& allocator = concurrent::allocator();
  const long before = live_blocks();
  void* block = concurrent::allocate_zeroed(16);
  void* moved = block;
  with_failed_allocation(0, [&] { moved = allocator.reallocate(block, 16, 32, 8); });
  EXPECT_EQ(moved, nullptr);
  EXPECT_THROW(with_failed_allocation(0, [&] { allocator.free_deferred(block, 16); }),
               std::bad_alloc);
  EXPECT_EQ(live_blocks(), before + 1);
  allocator.free_deferred(block, 16);
  EXPECT_EQ(live_blocks(), before);
}

TEST(Allocator, HelpersThrowWhenItFails) {
  EXPECT_THROW(with_failed_allocation(0, [] { concurrent::allocate(8); }), std::bad_alloc);
  EXPECT_THROW(with_failed_allocation(0, [] { concurrent::allocate_zeroed(8); }), std::bad_alloc);
}

TEST(Allocator, ServesNewAndContainers) {
  struct alignas(256) Wide : concurrent::Allocated {};
  const long before = live_blocks();
  {
    const auto wide = std::make_unique<Wide>();
    const concurrent::Vector<Wide> several(3);
    const concurrent::String text(100, 'x');
    EXPECT_EQ(text.size(), 100U);
    EXPECT_TRUE(is_aligned(wide.get(), 256));
    EXPECT_TRUE(is_aligned(several.data(), 256));
    EXPECT_EQ(live_blocks(), before + 3);
  }
  EXPECT_EQ(live_blocks(), before);
}

TEST(Allocator, CanBeReplacedOnceBeforeFirstUse) {
  in_fresh_process_with(own_allocator_variable, "1", [] {
    {
      const concurrent::Guard guard;
    }
    concurrent::set_allocator(concurrent::scalable_allocator());
    EXPECT_EQ(&concurrent::allocator(), &concurrent::scalable_allocator());
    EXPECT_ERROR(concurrent::set_allocator(concurrent::system_allocator()), allocator_in_use,
                 "set_allocator");

    concurrent::PointerArray<const char> array;
    on_threads(2, [&](int) {
      for (int count = 0; count < 500; ++count) array.append("entry");
    });
    EXPECT_EQ(array.count(), 1000U);
    free_retired();
  });
}

TEST(Allocator, CannotBeReplacedAfterFirstUse) {
  in_fresh_process_with(own_allocator_variable, "1", [] {
    concurrent::PointerArray<const char> array;
    array.append("entry");
    EXPECT_ERROR(concurrent::set_allocator(concurrent::scalable_allocator()), allocator_in_use,
                 "before the first");
    EXPECT_EQ(&concurrent::allocator(), &concurrent::system_allocator());
  });
}

}  // namespace
}  // namespace graft::test
