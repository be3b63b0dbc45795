// For a class with many categories: which of the lists in its array have a name, and which have
// been dropped. A list's *height* is its place in the array, counted from 1.
//
// The shapes that share an array share its index. Commits write it, under their lock, and readers
// use it with none. It only grows, and a shape has an extent of it: the first so many lists, and
// the first so many drops. So no shape can tell what a later commit or a failed one has written.
//
//   1. A list's place and entries are written once, and before a cell leads to them.
//   2. A drop writes its number in the list's place, once. An extent with fewer drops takes the old
//      value and the new alike, and one with that many was published after the write.
//   3. `below` passes over only what had been dropped when its list came. Every extent with that
//      list has those drops too. One without the list follows `older`, which passes over nothing.
//   4. A dropped list is freed while the array and the entries still point to it. Only extents that
//      lack the drop follow those pointers, and their views hold the free back.
//   5. A copy of the array may have another list with the same names in some place. That place's
//      entries then forget their methods, and each reader looks in the list that its own array has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <graft/concurrent/atomic.hpp>

#include "runtime/registry/method_list.hpp"
#include "runtime/support/arithmetic.hpp"

namespace graft::detail {

class ListIndex {
 public:
  struct Extent {
    std::uint32_t lists;
    std::uint32_t drops;
    bool operator==(const Extent&) const = default;
  };

  /// One method of one list.
  struct Entry {
    concurrent::Atomic<const Method*> method;  // Or null.
    const Entry* older;                        // The one before it with that name, or null.
    const Entry* below;
    NameId name;
    std::uint32_t height;
  };

  /// Of `lists`, lowest first, with room for as much again.
  explicit ListIndex(std::span<const MethodList* const> lists);

  /// The height of the highest list that `seen` has at `height` or under it.
  [[nodiscard]] std::uint32_t kept_from(std::uint32_t height, Extent seen) const noexcept {
    while (is_dropped(height, seen)) height = places_[height].below;
    return height;
  }

  /// The highest method of that name that `seen` has at `height` or under it, or null.
  [[nodiscard, gnu::always_inline]] const Entry* find(NameId name, std::uint32_t height,
                                                      Extent seen) const noexcept {
    const Entry* entry = height < seen.lists ? entry_in(height + 1, name) : nullptr;
    if (entry == nullptr) entry = cell_of(name).newest;
    while (entry != nullptr && (entry->height > height || is_dropped(entry->height, seen)))
        [[unlikely]]
      entry = entry->height > seen.lists ? entry->older : entry->below;
    return entry;
  }

  // The rest is used under the commit lock only.

  /// All that has been written.
  [[nodiscard]] Extent extent() const noexcept { return written_; }

  /// Without the spare room, which is never touched.
  [[nodiscard]] std::size_t bytes() const noexcept;

  /// Uses up the room for adding and dropping those lists, if there is that much. A drop counts
  /// double, so the room runs out before more than half of an index is of no use.
  [[nodiscard]] bool take_room(std::span<const MethodList* const> added,
                               std::span<const MethodList* const> dropped) noexcept;

  /// Puts it on top, in room that has been taken.
  void add(const MethodList& list) noexcept;

  /// Not the class's own list.
  void drop(std::uint32_t height) noexcept;

  /// For a place that will hold another list.
  void forget_methods(std::uint32_t height) noexcept;

 private:
  struct Free {
    void operator()(void* block) const noexcept { concurrent::allocator().free(block); }
  };

  /// An element is constructed when it is needed, so that spare room is never touched.
  template <class T>
  using Storage = std::unique_ptr<T[], Free>;  // NOLINT(modernize-avoid-c-arrays)

  struct Place {
    concurrent::Atomic<std::uint32_t> dropped_as;
    std::uint32_t below;
    std::uint32_t entries_end;
  };

  struct Cell {
    std::size_t number;
    const Entry* newest;  // Null if it is vacant.
  };

  [[nodiscard]] bool is_dropped(std::uint32_t height, Extent seen) const noexcept {
    return seen.drops != 0 &&
           places_[height].dropped_as.load(std::memory_order_relaxed) <= seen.drops;
  }

  /// The name's cell, or the vacant one that it would take. At least half are vacant.
  [[nodiscard]] Cell cell_of(NameId name) const noexcept {
    // Names that were interned together are neighbours. Those that collide go separate ways.
    for (std::size_t number = name;; number += (name * golden_ratio >> 32U) | 1U) {
      number &= mask_;
      // Acquire pairs with `add`: an entry that is newer than the reader's view is complete too.
      const Entry* newest = cells_[number].load(std::memory_order_acquire);
      if (newest == nullptr || newest->name == name) [[likely]]
        return {number, newest};
    }
  }

  /// This lets a search resume where it found the name last, and not at the top.
  [[nodiscard]] const Entry* entry_in(std::uint32_t height, NameId name) const noexcept {
    const Entry* end = entries_.get() + places_[height].entries_end;
    const Entry* entry = std::ranges::lower_bound(entries_.get() + places_[height - 1].entries_end,
                                                  end, name, {}, &Entry::name);
    return entry != end && entry->name == name ? entry : nullptr;
  }

  std::size_t room_;  // A list takes one for each of its methods, and at least one.
  Vector<concurrent::Atomic<const Entry*>> cells_;
  std::size_t mask_;
  Storage<Entry> entries_;  // By height, and then by name.
  Storage<Place> places_;   // By height.
  Extent written_{};
};

}  // namespace graft::detail
