// Atomics. Every use in graft spells out its memory order.
//
// `Atomic` is a plain alias. With -fsanitize=thread the compiler turns each atomic operation into a
// call, and the model checks in stress/model take those calls in the sanitizer's place.
#pragma once

#include <atomic>

namespace graft::concurrent {

template <class T>
using Atomic = std::atomic<T>;

/// The reader's half of an asymmetric fence. It only restrains the compiler; the reclaimer's
/// `membarrier` does the same for the processor.
inline void light_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace graft::concurrent
