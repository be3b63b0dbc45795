#include <graft/concurrent/hold.hpp>

#include <algorithm>

#include "concurrent/immortal.hpp"
#include "concurrent/process/fork.hpp"
#include "concurrent/thread_registry.hpp"

namespace graft::concurrent {
namespace detail {

constinit Atomic<HoldRecord*> newest_hold{nullptr};

namespace {

struct SpareHolds : Recycler<HoldRecord> {
  SpareHolds() { register_fork_handlers(ForkStage::holds, {.child = drop_all}); }

  static void drop_all() noexcept {
    for_each_in(newest_hold, [](HoldRecord& record) {
      const Epoch held = record.pin.exchange(unpinned, std::memory_order_relaxed);
      if (held == unpinned || !is_guarded()) return;
      Atomic<Epoch>& own = *this_thread.pin;
      own.store(std::min(held, own.load(std::memory_order_relaxed)), std::memory_order_relaxed);
    });
  }
};

Immortal<SpareHolds> spare_holds;

HoldRecord* take_hold() {
  require_guard();
  HoldRecord* record = spare_holds->reuse();
  return record != nullptr ? record : &add_record_to(newest_hold);
}

}  // namespace
}  // namespace detail

Hold::Hold() : record_(detail::take_hold()) {
  record_->copies.store(1, std::memory_order_relaxed);
  record_->thread_id.store(detail::own_thread_id(), std::memory_order_relaxed);
  // The thread's next store to its own pin is a release, and publishes this. Release here pairs
  // with oldest_pin for the record's previous use: no read under that comes after the free.
  record_->pin.store(detail::this_thread.pin->load(std::memory_order_relaxed),
                     std::memory_order_release);
}

Hold::Hold(const Hold& other) noexcept : record_(other.record_) {
  record_->copies.fetch_add(1, std::memory_order_relaxed);
}

Hold::~Hold() {
  // Each copy's release pairs with the last one's acquire, and that one's with oldest_pin: no read
  // under any copy comes after the free.
  if (record_->copies.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  record_->pin.store(detail::unpinned, std::memory_order_release);
  detail::spare_holds->give_back(*record_);
  if (detail::readers_collect.load(std::memory_order_relaxed) && !is_guarded())
    detail::collect_as_reader();
}

bool Hold::was_dropped_by_fork() const noexcept {
  return record_->pin.load(std::memory_order_relaxed) == detail::unpinned;
}

}  // namespace graft::concurrent
