// Instances. Each has the core's header before it, and so the core's count, pools and side record.
#pragma once

#include "runtime/objc/records.hpp"

namespace graft::objc {

// An instance's alignment, as a logarithm to base 2.
inline constexpr std::uint8_t least_log_alignment = 4;
inline constexpr std::uint8_t most_log_alignment = 12;

inline Atomic<std::uint64_t>& references_of(id object) noexcept {
  return core::header_of(core_object(object)).references;
}

/// For an object with a header whose last reference has gone. It sends -dealloc, unless that is
/// trivial.
void destroy(id object);

}  // namespace graft::objc
