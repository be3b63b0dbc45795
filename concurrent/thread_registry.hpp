// The records of registered threads, and those of holds.
//
// A thread takes a record when it registers and gives it back when it exits. Records join their
// list and never leave it, so anyone may walk it at any time with no protection.
#pragma once

#include <array>
#include <cstdint>

#include <graft/concurrent/atomic.hpp>
#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/spread_count.hpp>

#include "concurrent/recycler.hpp"

namespace graft::concurrent::detail {

inline constexpr std::size_t cache_line = 64;

struct alignas(cache_line) ThreadRecord : Recyclable {
  Atomic<Epoch> pin{unpinned};
  Atomic<int> thread_id{0};       // Zero while the record is spare.
  ThreadRecord* older = nullptr;  // Set before the record joins the list.
  // Totals pass to the record's next owner, since only their sum over all records has a meaning.
  std::array<Atomic<CountPage*>, count_pages_per_thread> count_pages{};
};

struct HoldRecord : Recyclable {
  Atomic<Epoch> pin{unpinned};
  Atomic<int> thread_id{0};  // Of the thread that took it.
  Atomic<std::uint32_t> copies{0};
  HoldRecord* older = nullptr;
};

/// The heads of the two lists.
extern Atomic<ThreadRecord*> newest_record;
extern Atomic<HoldRecord*> newest_hold;

/// Makes a record. Throws std::bad_alloc.
template <class Record>
Record& add_record_to(Atomic<Record*>& newest) {
  Record& record = Recycler<Record>::make();
  record.older = newest.load(std::memory_order_relaxed);
  // Release pairs with for_each_in. Acquire pairs with oldest_pin: a thread that its scan missed
  // sees all that was unlinked before the scan.
  while (!newest.compare_exchange_weak(record.older, &record, std::memory_order_acq_rel,
                                       std::memory_order_relaxed)) {
  }
  return record;
}

template <class Record, class Visit>
void for_each_in(const Atomic<Record*>& newest, Visit visit) {
  // Acquire pairs with the exchange that added the record: its fields are initialised.
  for (Record* record = newest.load(std::memory_order_acquire); record != nullptr;
       record = record->older) {
    visit(*record);
  }
}

template <class Visit>
void for_each_record(Visit visit) {
  for_each_in(newest_record, visit);
}

/// As `gettid`, with no system call. The thread is registered.
int own_thread_id() noexcept;

}  // namespace graft::concurrent::detail
