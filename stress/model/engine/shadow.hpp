// Each access of the code under test, as Relacy's memory model sees it.
//
// Relacy's own atomics and variables are larger than the real ones. So their state lies beside the
// memory, found by address, and the real code keeps its layout. Outside a model's threads, and for
// a thread's own stack and thread-local storage, an access is just an access.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "stress/model/engine/memory.hpp"

namespace graft::model {

enum class Access : std::uint8_t { read, write, allocation, free };

/// Starts watching these regions.
void shadow_regions(std::span<const Bytes> regions);

/// Starts a schedule: all that is in memory now is older than every thread.
void clear_shadow();

/// Fails the schedule if the access races with another, or if the memory was freed.
void touch(Access access, const void* address, std::size_t size, const void* caller);

using Value = std::uint64_t;

struct AtomicAccess {
  void* address;
  std::size_t size;
  const void* caller;
};

/// May return an older value than the newest, where the order allows that.
Value load(const AtomicAccess& access, std::memory_order order);

void store(const AtomicAccess& access, Value value, std::memory_order order);

/// Stores `combine(old, operand)` and returns `old`.
Value modify(const AtomicAccess& access, Value (*combine)(Value, Value), Value operand,
             std::memory_order order);

/// Returns the value that it found.
Value compare_exchange(const AtomicAccess& access, Value expected, Value desired,
                       std::memory_order success, std::memory_order failure);

void thread_fence(std::memory_order order, const void* caller);

/// The two halves of an asymmetric fence. Of a light one and a heavy one, all that precedes the
/// earlier happens before all that follows the later. Two of one kind order nothing.
void light_fence(const void* caller);
void heavy_fence(const void* caller);

}  // namespace graft::model
