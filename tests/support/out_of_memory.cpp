#include "tests/support/out_of_memory.hpp"

#include <gtest/gtest.h>

#include <new>

#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

long all_live_blocks() {
  const long from_graft = live_blocks();  // This frees what was retired, so it comes first.
  return from_graft + blocks_from_new.load(std::memory_order_relaxed);
}

}  // namespace

void expect_no_leak_at_any_failure(const std::function<bool(int)>& attempt) {
  in_fresh_process([&] {
    for (const bool measured : {false, true}) {
      int index = 0;
      for (bool failed = true; failed && !testing::Test::HasFailure(); ++index) {
        SCOPED_TRACE(index);
        const long before = all_live_blocks();
        failed = attempt(index);
        const long left = all_live_blocks() - before;
        EXPECT_TRUE(!measured || left == 0) << left << " blocks leaked";
      }
      EXPECT_GT(index, 1);
    }
  });
}

bool runs_out_of_memory(int index, const Work& work) {
  try {
    EXPECT_FALSE(with_failed_allocation(index, work)) << "the failure was swallowed";
    return false;
  } catch (const std::bad_alloc&) {
    return true;
  }
}

}  // namespace graft::test
