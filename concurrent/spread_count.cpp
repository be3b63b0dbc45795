#include <graft/concurrent/spread_count.hpp>

#include "concurrent/immortal.hpp"
#include "concurrent/recycler.hpp"
#include "concurrent/thread_registry.hpp"

namespace graft::concurrent {

/// The right to use one slot in every thread's pages. The slots of a spare ticket are all zero.
struct detail::CountTicket : Recyclable {
  std::uint32_t index = 0;
};

namespace {

using detail::CountPage;
using detail::CountSlot;
using detail::CountTicket;
using detail::slots_per_count_page;

constexpr std::uint64_t bias = std::uint64_t{1} << 62U;

// A count with a higher index has no slots, and uses `shared_` all its life.
constexpr std::size_t slot_limit = slots_per_count_page * detail::count_pages_per_thread;

Immortal<Recycler<CountTicket>> tickets;
constinit Atomic<std::uint32_t> tickets_made{0};

CountTicket* take_ticket() {
  if (CountTicket* spare = tickets->reuse()) return spare;
  CountTicket& ticket = Recycler<CountTicket>::make();
  ticket.index = tickets_made.fetch_add(1, std::memory_order_relaxed);
  return &ticket;
}

template <class Visit>
void for_each_slot(std::size_t index, Visit visit) noexcept {
  if (index >= slot_limit) return;
  detail::for_each_record([&](detail::ThreadRecord& record) {
    // Acquire pairs with the release in make_own_slot: the page is initialised.
    CountPage* page =
        record.count_pages[index / slots_per_count_page].load(std::memory_order_acquire);
    if (page != nullptr) visit(page->slots[index % slots_per_count_page]);
  });
}

}  // namespace

SpreadCount::SpreadCount()
    : ticket_(take_ticket()), index_(ticket_->index), spread_(index_ < slot_limit), shared_(bias) {}

SpreadCount::~SpreadCount() { tickets->give_back(*ticket_); }

CountSlot* SpreadCount::make_own_slot() const noexcept {
  try {
    auto* page = new (detail::allocate_forever(sizeof(CountPage), detail::cache_line)) CountPage;
    detail::this_thread.count_pages[index_ / slots_per_count_page].store(page,
                                                                         std::memory_order_release);
    if (index_ < slots_per_count_page) detail::this_thread.first_count_page = page;
    return &page->slots[index_ % slots_per_count_page];
  } catch (const std::bad_alloc&) {
    return nullptr;  // The shared count is always right, only slower.
  }
}

std::uint64_t SpreadCount::estimate() const noexcept {
  // Drops first and adds last. Each acquire pairs with the release of a drop, so the add that came
  // before that drop is seen too.
  std::uint64_t total = 0;
  for_each_slot(index_,
                [&](CountSlot& slot) { total -= slot.dropped.load(std::memory_order_acquire); });
  total += shared_.load(std::memory_order_acquire) - bias;
  for_each_slot(index_,
                [&](CountSlot& slot) { total += slot.added.load(std::memory_order_relaxed); });
  return total;
}

bool SpreadCount::try_add() noexcept {
  // Acquire pairs with subtract_shared: whoever finds zero comes after every user's work.
  std::uint64_t count = shared_.load(std::memory_order_acquire);
  while (count != 0 &&
         !shared_.compare_exchange_weak(count, count + 1, std::memory_order_acquire)) {
  }
  return count != 0;
}

bool SpreadCount::try_drop_last() noexcept {
  std::uint64_t expected = 1;
  // Acquire pairs with subtract_shared: the caller's next step comes after every user's work.
  return shared_.compare_exchange_strong(expected, 0, std::memory_order_acquire,
                                         std::memory_order_relaxed);
}

void SpreadCount::close() noexcept {
  spread_.store(false, std::memory_order_relaxed);  // Published by the epoch, like an unlink.
  retire(*this, 0);
}

void SpreadCount::reclaim() noexcept {
  std::uint64_t in_slots = 0;
  for_each_slot(index_, [&](CountSlot& slot) {
    in_slots += slot.added.exchange(0, std::memory_order_relaxed);
    in_slots -= slot.dropped.exchange(0, std::memory_order_relaxed);
  });
  subtract_shared(bias - in_slots);
}

void SpreadCount::subtract_shared(std::uint64_t amount) noexcept {
  // Acquire-release among all who subtract: no user's work comes after `on_zero`.
  if (shared_.fetch_sub(amount, std::memory_order_acq_rel) == amount) on_zero();
}

}  // namespace graft::concurrent
