#include <graft/concurrent/pointer_array.hpp>

#include <algorithm>

#include <graft/error.hpp>

namespace graft::concurrent::detail {
namespace {

constexpr std::size_t smallest_capacity = 4;

std::size_t bytes_for(std::size_t capacity) noexcept {
  return sizeof(Block) + ((capacity + 1) * sizeof(Slot));
}

std::size_t room_for(std::size_t count) noexcept { return std::max(smallest_capacity, 2 * count); }

/// A block that holds `kept`, then `tail`, and that no other thread can see yet.
Block* make_block(std::size_t capacity, std::uint64_t removals, std::span<const void* const> kept,
                  std::span<const Slot> tail) {
  auto* block = new (allocate_zeroed(bytes_for(capacity))) Block{capacity, removals};
  Slot* slot = block->slots();
  for (const void* entry : kept) (slot++)->store(entry, std::memory_order_relaxed);
  for (const Slot& entry : tail) {
    (slot++)->store(entry.load(std::memory_order_relaxed), std::memory_order_relaxed);
  }
  block->slots()[capacity].store(seal(), std::memory_order_relaxed);
  block->hint.store(kept.size() + tail.size(), std::memory_order_relaxed);
  return block;
}

}  // namespace

UntypedArray::UntypedArray(std::span<const void* const> entries) {
  if (!std::ranges::all_of(entries, is_entry)) throw_not_an_entry();
  block_.store(make_block(entries.size(), 0, entries, {}), std::memory_order_relaxed);
}

UntypedArray::~UntypedArray() {
  if (Block* last = block_.load(std::memory_order_relaxed)) last->reclaim();
}

void throw_not_an_entry() {
  throw Error{ErrorCode::invalid_argument, "a pointer array cannot hold a null pointer"};
}

std::optional<std::size_t> UntypedArray::append_to_copy(Block* sealed, const void* entry) {
  if (block() != sealed) return std::nullopt;
  const std::size_t count = sealed != nullptr ? sealed->count() : 0;
  // Fourfold, since a block costs more to copy than to leave partly untouched.
  const std::size_t capacity = room_for(2 * count);
  Block* copy = sealed != nullptr
                    ? make_block(capacity, sealed->removals, {}, {sealed->slots(), count})
                    : make_block(capacity, 0, {}, {});
  copy->slots()[count].store(entry, std::memory_order_relaxed);
  return publish(sealed, copy) ? std::optional{count} : std::nullopt;
}

bool UntypedArray::publish(Block* sealed, Block* copy) noexcept {
  // Release pairs with `block()`. The caller's guard keeps `sealed` from being reused, so no ABA.
  if (!block_.compare_exchange_strong(sealed, copy, std::memory_order_release,
                                      std::memory_order_relaxed)) {
    copy->reclaim();
    return false;
  }
  if (sealed != nullptr) retire(*sealed, bytes_for(sealed->capacity));
  return true;
}

std::size_t UntypedArray::remove_if(Predicate predicate, void* context) {
  const Guard guard;
  for (Block* current = block(); current != nullptr;) {
    // The predicate runs before the block is sealed, so that appenders go on meanwhile.
    const std::uint64_t removals = current->removals;
    const std::size_t examined = current->count();
    Vector<const void*> kept;
    for (std::size_t index = 0; index < examined; ++index) {
      const void* entry = current->get(index);
      if (!predicate(context, entry)) kept.push_back(entry);
    }
    if (kept.size() == examined) break;

    // An appender that meets the seal copies the block whole. That leaves `kept` right.
    for (; current->removals == removals; current = block()) {
      const std::size_t appended = current->claim(seal()).index - examined;
      Block* copy = make_block(room_for(kept.size() + appended), removals + 1, kept,
                               {current->slots() + examined, appended});
      if (publish(current, copy)) return examined - kept.size();
    }
  }
  return 0;
}

}  // namespace graft::concurrent::detail
