// Reading a function's table of handlers. In Objective-C it names classes, and not C++ types.
#pragma once

#include <unwind.h>

#include <cstdint>
#include <functional>

namespace graft::objc {

struct Landing {
  std::uintptr_t pad = 0;     // Zero if the frame has nothing to do.
  std::intptr_t handler = 0;  // Zero if it only cleans up.
};

/// `catches` gets each handler's class name in turn, or null for one that takes anything.
Landing find_landing(_Unwind_Context* frame, const std::function<bool(const char*)>& catches);

}  // namespace graft::objc
