// The allocator that graft uses in the test programs. It counts blocks, and can fail or stop a
// thread at a chosen allocation. Without a sanitizer, that covers the global `new` as well.
#pragma once

#include <atomic>
#include <functional>

#include "tests/support/threads.hpp"

namespace graft::test {

/// A process that starts with this variable set leaves the choice of allocator open.
inline constexpr const char* own_allocator_variable = "GRAFT_TEST_OWN_ALLOCATOR";

/// What graft holds once all that was retired is freed.
[[nodiscard]] long live_blocks();
[[nodiscard]] long live_bytes();

/// The live blocks of the global `new`. Zero with a sanitizer.
inline constinit std::atomic<long> blocks_from_new{0};

/// Runs `work`, in which this thread's allocation number `index` fails. Returns whether `work` made
/// that many.
bool with_failed_allocation(int index, const Work& work);

/// Runs `work` on a thread that pauses just before its allocation number `index`, if it makes one.
PausedThread frozen_at_allocation(int index, Work work);

/// For a signal handler.
bool is_inside_allocator() noexcept;

/// Counts an allocation of this thread's, and says whether it should succeed.
bool admit_allocation() noexcept;

}  // namespace graft::test
