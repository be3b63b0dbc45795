// Where a method list last stood in its class's order. Code that runs outside any scope can find
// that its own list has gone, and then goes on below this.
#pragma once

#include <graft/concurrent/retire.hpp>

#include "concurrent/checker/hooks.hpp"
#include "runtime/objc/records.hpp"
#include "runtime/registry/search.hpp"

namespace graft::objc {

/// Lock-free, for guarded threads. It keeps the list's class and rank, and none of its methods.
class Place {
 public:
  void note(const core::MethodList& list) {
    const Marker* present = marker_.load(std::memory_order_acquire);
    if (present != nullptr && present->list.owner == list.owner) return;
    // Each release pairs with an acquire here: the marker is complete.
    if (Marker* old = marker_.exchange(new Marker{list}, std::memory_order_acq_rel))
      concurrent::retire(*old, sizeof(Marker));
  }

  /// Moves a search that has just begun to below the place. False if none has been noted.
  bool skip(core::Search& search) const {
    const Marker* marker = marker_.load(std::memory_order_acquire);
    if (marker != nullptr) search.skip_past(marker->list, search);
    return marker != nullptr;
  }

 private:
  struct Marker final : concurrent::Retirable, concurrent::Allocated {
    explicit Marker(const core::MethodList& original)
        : list(nullptr, original.owner, *original.holder, original.is_category, {}) {}
    void reclaim() noexcept override { delete this; }

    core::MethodList list;
    concurrent::checker::Anchor anchor;
  };

  Atomic<Marker*> marker_{nullptr};
};

}  // namespace graft::objc
