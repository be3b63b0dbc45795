#include "runtime/registry/list_index.hpp"

#include <bit>
#include <new>

namespace graft::detail {
namespace {

constexpr std::uint32_t not_dropped = UINT32_MAX;

std::size_t room_for(std::span<const MethodList* const> lists) noexcept {
  std::size_t room = 0;
  for (const MethodList* list : lists) room += std::max<std::size_t>(list->methods().size(), 1);
  return room;
}

}  // namespace

ListIndex::ListIndex(std::span<const MethodList* const> lists)
    : room_(room_for(lists)),
      cells_(std::bit_ceil(4 * room_)),
      mask_(cells_.size() - 1),
      entries_(concurrent::StdAllocator<Entry>{}.allocate(2 * room_)),
      places_(concurrent::StdAllocator<Place>{}.allocate(1 + lists.size() + room_)) {
  new (places_.get()) Place{not_dropped, 0, 0};
  for (const MethodList* list : lists) add(*list);
}

std::size_t ListIndex::bytes() const noexcept {
  return (cells_.size() * sizeof(void*)) + (places_[written_.lists].entries_end * sizeof(Entry)) +
         (written_.lists * sizeof(Place));
}

bool ListIndex::take_room(std::span<const MethodList* const> added,
                          std::span<const MethodList* const> dropped) noexcept {
  const std::size_t needed = room_for(added) + (2 * room_for(dropped));
  if (needed > room_) return false;
  room_ -= needed;
  return true;
}

void ListIndex::add(const MethodList& list) noexcept {
  const Extent before = written_;
  const std::uint32_t height = ++written_.lists;
  Place& place = *new (&places_[height]) Place{not_dropped, kept_from(before.lists, before),
                                               places_[before.lists].entries_end};
  for (const Method& method : list.methods()) {
    const auto [number, older] = cell_of(method.name);
    const Entry* below = older != nullptr ? find(method.name, before.lists, before) : nullptr;
    const auto* entry =
        new (&entries_[place.entries_end++]) Entry{&method, older, below, method.name, height};
    // Release pairs with cell_of.
    cells_[number].store(entry, std::memory_order_release);
  }
}

void ListIndex::drop(std::uint32_t height) noexcept {
  places_[height].dropped_as.store(++written_.drops, std::memory_order_relaxed);
}

void ListIndex::forget_methods(std::uint32_t height) noexcept {
  for (auto number = places_[height - 1].entries_end; number < places_[height].entries_end;
       ++number)
    entries_[number].method.store(nullptr, std::memory_order_relaxed);
}

}  // namespace graft::detail
