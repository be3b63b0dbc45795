// Lock-free reuse of records that are never freed.
#pragma once

#include <cds/algo/atomic.h>

// When FreeList::get loses its compare-and-swap, it goes on to the node that it found instead,
// which it has loaded relaxed. That races with the making of a record which was given back just
// then, and ThreadSanitizer may report it. So a failed swap acquires here.
#ifdef CDSLIB_INTRUSIVE_FREE_LIST_H
#error "include recycler.hpp before any header that includes libcds's free_list.h"
#endif
#define compare_exchange_strong(expected, desired, success, failure) \
  compare_exchange_strong(expected, desired, std::memory_order_acq_rel, std::memory_order_acquire)
#include <cds/intrusive/free_list.h>
#undef compare_exchange_strong

#include <new>

#include <graft/concurrent/allocator.hpp>

namespace graft::concurrent {

/// The base class of a record. A thread that lost a race may still touch it, so it is never freed.
using Recyclable = cds::intrusive::FreeList::node;

/// Safe from ABA with no guard. A record comes back as it was left. Never destroy a Recycler.
template <class Record>
class Recycler {
 public:
  /// A record that was given back, or null.
  Record* reuse() noexcept { return static_cast<Record*>(spare_.get()); }

  /// A new record. Throws std::bad_alloc.
  static Record& make() {
    return *new (detail::allocate_forever(sizeof(Record), alignof(Record))) Record;
  }

  void give_back(Record& record) noexcept { spare_.put(&record); }

 private:
  cds::intrusive::FreeList spare_;
};

}  // namespace graft::concurrent
