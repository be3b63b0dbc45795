// Failing each allocation of some work in turn.
#pragma once

#include <functional>

#include "tests/support/threads.hpp"

namespace graft::test {

/// Runs `attempt(0)`, `attempt(1)` and so on, until one says that it had no allocation to fail. A
/// first pass fills what graft keeps for reuse; in the second, no attempt may leave a block behind.
void expect_no_leak_at_any_failure(const std::function<bool(int)>& attempt);

/// Fails allocation number `index` of `work`, which must then throw std::bad_alloc. Returns false
/// if there were not that many.
bool runs_out_of_memory(int index, const Work& work);

}  // namespace graft::test
