// Marks code that calls the user's while it holds a lock or a list entry that identifies it by its
// thread. Another fiber of that thread would pass for the holder, so a FiberSuspension aborts
// there.
#pragma once

#include <graft/export.hpp>

namespace graft::detail {

GRAFT_API extern GRAFT_FAST_TLS unsigned no_fiber_switch_depth;

class NoFiberSwitch {
 public:
  NoFiberSwitch() noexcept { ++no_fiber_switch_depth; }
  NoFiberSwitch(const NoFiberSwitch&) = delete;
  NoFiberSwitch& operator=(const NoFiberSwitch&) = delete;
  ~NoFiberSwitch() { --no_fiber_switch_depth; }
};

}  // namespace graft::detail
