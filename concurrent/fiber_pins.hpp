// Pins for fibers that are suspended inside a guard.
//
// A guard keeps the address of the pin that it set. So a suspended fiber keeps that pin, still set,
// and its thread continues with one that is not set: its own, or else a spare pin that it borrows.
// No epoch moves from one pin to another, so a concurrent scan cannot miss it. A spare pin is in a
// ThreadRecord of no thread, which `oldest_pin` scans like any other. Only the borrower writes it.
#pragma once

#include <graft/concurrent/guard.hpp>

#include "concurrent/thread_registry.hpp"

namespace graft::concurrent::detail {

struct SparePin : Recyclable {
  ThreadRecord* record = nullptr;                // Set before `borrower` first is.
  Atomic<const ThreadState*> borrower{nullptr};  // Unlike its ID, a fork does not change this.
  Atomic<int> thread_id{0};                      // The borrower's.
  SparePin* older = nullptr;
};

/// Replaces the calling thread's pin, which is set, with one that is not. Returns the argument for
/// `resume_pin`. Throws std::bad_alloc, and then changes nothing.
GRAFT_API SparePin* suspend_pin();

/// Undoes a `suspend_pin` of the calling thread, which is not pinned.
GRAFT_API void resume_pin(SparePin* suspended) noexcept;

/// Whether a guard is open on the calling thread, in the running fiber or in a suspended one.
GRAFT_API bool is_any_fiber_guarded() noexcept;

/// For a thread that unregisters or exits: its suspended fibers read nothing more.
void release_borrowed_pins() noexcept;

/// In a forked child, releases the pins that the parent's other threads borrowed.
void release_pins_of_other_threads() noexcept;

extern Atomic<SparePin*> newest_spare_pin;

/// Calls `visit(epoch, thread_id)` for each borrowed pin.
template <class Visit>
void for_each_borrowed_pin(Visit visit) {
  for_each_in(newest_spare_pin, [&](const SparePin& spare) {
    // Acquire pairs with borrow_pin: `record` is set.
    if (spare.borrower.load(std::memory_order_acquire) == nullptr) return;
    visit(spare.record->pin.load(std::memory_order_relaxed),
          spare.thread_id.load(std::memory_order_relaxed));
  });
}

}  // namespace graft::concurrent::detail
