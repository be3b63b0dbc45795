#include "concurrent/fiber_pins.hpp"

#include <unistd.h>

#include <cstddef>

#include <graft/error.hpp>

#include "concurrent/immortal.hpp"

namespace graft::concurrent::detail {

constinit Atomic<SparePin*> newest_spare_pin{nullptr};

namespace {

struct FiberPins {
  Atomic<Epoch>* own_pin = nullptr;  // Null until the thread first suspends a pinned fiber.
  SparePin* current = nullptr;       // Null while the thread uses its own pin.
  std::size_t suspended_count = 0;
};

GRAFT_FAST_TLS FiberPins fiber_pins;
Immortal<Recycler<SparePin>> free_pins;

SparePin& borrow_pin() {
  SparePin* spare = free_pins->reuse();
  if (spare == nullptr) spare = &add_record_to(newest_spare_pin);
  try {
    if (spare->record == nullptr) spare->record = &add_record_to(newest_record);
  } catch (const std::bad_alloc&) {
    free_pins->give_back(*spare);
    throw;
  }
  spare->thread_id.store(own_thread_id(), std::memory_order_relaxed);
  // Release pairs with for_each_borrowed_pin.
  spare->borrower.store(&this_thread, std::memory_order_release);
  return *spare;
}

void release_pin(SparePin& spare) noexcept {
  // Release pairs with oldest_pin. It is an exchange for the same reason as in a thread's record.
  spare.record->pin.exchange(unpinned, std::memory_order_release);
  spare.borrower.store(nullptr, std::memory_order_relaxed);
  free_pins->give_back(spare);
}

void select_pin(SparePin* spare) noexcept {
  fiber_pins.current = spare;
  this_thread.pin = spare != nullptr ? &spare->record->pin : fiber_pins.own_pin;
  if (this_thread.plain_pin != nullptr) this_thread.plain_pin = this_thread.pin;
}

}  // namespace

SparePin* suspend_pin() {
  SparePin* suspended = fiber_pins.current;
  if (suspended == nullptr) fiber_pins.own_pin = this_thread.pin;
  select_pin(is_set(*fiber_pins.own_pin) ? &borrow_pin() : nullptr);
  ++fiber_pins.suspended_count;
  return suspended;
}

void resume_pin(SparePin* suspended) noexcept {
  if (fiber_pins.suspended_count == 0) {
    graft::detail::fatal(
        "a fiber was resumed inside a scope or guard after its thread began to exit; join the "
        "thread's fibers before it exits");
  }
  --fiber_pins.suspended_count;
  if (fiber_pins.current != nullptr) release_pin(*fiber_pins.current);
  select_pin(suspended);
}

bool is_any_fiber_guarded() noexcept { return is_guarded() || fiber_pins.suspended_count != 0; }

void release_borrowed_pins() noexcept {
  if (fiber_pins.own_pin == nullptr) return;
  fiber_pins = {};
  for_each_in(newest_spare_pin, [](SparePin& spare) {
    if (spare.borrower.load(std::memory_order_relaxed) == &this_thread) release_pin(spare);
  });
}

void release_pins_of_other_threads() noexcept {
  for_each_in(newest_spare_pin, [](SparePin& spare) {
    const ThreadState* borrower = spare.borrower.load(std::memory_order_relaxed);
    if (borrower == &this_thread) {
      spare.thread_id.store(gettid(), std::memory_order_relaxed);
    } else if (borrower != nullptr) {
      release_pin(spare);
    }
  });
}

}  // namespace graft::concurrent::detail
