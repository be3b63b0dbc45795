// One object's @synchronized lock, and the list of those that a thread holds.
#pragma once

#include <cstddef>
#include <mutex>

#include "runtime/objc/records.hpp"

namespace graft::objc {

/// All but the mutex is its holder's.
struct Monitor {
  std::mutex mutex;
  id object = nullptr;
  Monitor* held_before = nullptr;
  std::size_t depth = 0;
  bool keeps_block = false;  // Its object was freed inside @synchronized.
};

inline GRAFT_FAST_TLS Monitor* held_last = nullptr;

/// Where the thread's list has the object's monitor, or else the null at its end.
inline Monitor*& held_for(id object) noexcept {
  Monitor** place = &held_last;
  while (*place != nullptr && (*place)->object != object) place = &(*place)->held_before;
  return *place;
}

}  // namespace graft::objc
