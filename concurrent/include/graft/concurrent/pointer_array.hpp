// A growable array of pointers that any number of threads append to and read.
//
//   graft::concurrent::PointerArray<Route> routes;
//   routes.append(&route);
//   graft::concurrent::Guard guard;
//   for (Route* newest_first : routes.reverse()) ...
//
// The array does not own what the pointers point to. The entries live in one block of slots.
//
//   1. A slot goes from null to an entry, or to the seal, and never changes again.
//   2. A slot is only filled once all before it hold entries. So the count is the index of the
//      first slot without one, and one compare-and-swap is the whole of an append: there is no
//      second step for a frozen appender to leave undone. `hint` only says where to start looking.
//   3. A block ends in a seal, and a removal seals it early. A sealed block is final, so anyone may
//      copy it and swap the copy in. The copy holds that thread's own append or removal, so every
//      swap finishes a call. The winner retires the old block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>

#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/atomic.hpp>
#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/export.hpp>

namespace graft::concurrent {
namespace detail {

using Slot = Atomic<const void*>;

inline const void* seal() noexcept { return reinterpret_cast<const void*>(~std::uintptr_t{0}); }
inline bool is_entry(const void* value) noexcept { return value != nullptr && value != seal(); }

/// The header of a block. `capacity` slots and a sealed one follow it.
struct Block final : Retirable {
  Block(std::size_t slot_count, std::uint64_t removal_count) noexcept
      : capacity(slot_count), removals(removal_count) {}

  Slot* slots() noexcept { return reinterpret_cast<Slot*>(this + 1); }

  /// The entry at `index`, or null.
  const void* get(std::size_t index) noexcept {
    if (index >= capacity) return nullptr;
    // Acquire pairs with the append: the entry's pointee and all earlier slots are visible.
    const void* value = slots()[index].load(std::memory_order_acquire);
    return is_entry(value) ? value : nullptr;
  }

  /// Wait-free: it visits each slot at most once, and mostly just one.
  std::size_t count() noexcept {
    // Acquire pairs with the release of whoever set the hint: the slots below it are visible.
    const std::size_t known = hint.load(std::memory_order_acquire);
    // Acquire as in `get`. The seal after the last slot may be read too.
    if (is_entry(slots()[known].load(std::memory_order_acquire))) [[unlikely]]
      return count_beyond(known);
    return known;
  }

  /// For a stale hint.
  [[gnu::noinline]] std::size_t count_beyond(std::size_t count) noexcept {
    while (get(count) != nullptr) ++count;
    hint.store(count, std::memory_order_release);
    return count;
  }

  struct Claim {
    std::size_t index;
    std::size_t won;  // A word, since g++ would copy the padding after a bool through memory.
  };

  /// Puts `value` in the first slot without an entry, unless that slot holds the seal.
  Claim claim(const void* value) noexcept {
    // Acquire on the hint and on a failed swap, with release on a successful one, chains the
    // appends together: whoever sees one slot filled sees all before it, and what they point to.
    for (std::size_t index = hint.load(std::memory_order_acquire);; ++index) {
      const void* seen = nullptr;
      if (slots()[index].compare_exchange_strong(seen, value, std::memory_order_acq_rel,
                                                 std::memory_order_acquire)) [[likely]] {
        return {index, 1};
      }
      if (seen == seal()) return {index, 0};
    }
  }

  void reclaim() noexcept override { allocator().free(this); }

  const std::size_t capacity;
  const std::uint64_t removals;  // Blocks that agree on this have their entries at the same places.
  Atomic<std::size_t> hint{0};   // Never above the count.
};

[[noreturn]] GRAFT_API void throw_not_an_entry();

/// PointerArray without its type.
class GRAFT_API UntypedArray {
 public:
  using Predicate = bool (*)(void* context, const void* entry);

  UntypedArray() = default;
  explicit UntypedArray(std::span<const void* const> entries);
  UntypedArray(const UntypedArray&) = delete;
  UntypedArray& operator=(const UntypedArray&) = delete;
  ~UntypedArray();

  [[gnu::always_inline]] std::size_t append(const void* entry) {
    if (!is_entry(entry)) [[unlikely]]
      throw_not_an_entry();
    const Pin pin;
    for (;;) {
      Block* current = block();
      if (current != nullptr) [[likely]] {
        if (const auto [index, won] = current->claim(entry); won != 0) [[likely]] {
          // Release pairs with the acquire of the hint. A late store only costs others a longer
          // look.
          current->hint.store(index + 1, std::memory_order_release);
          return index;
        }
      }
      if (const std::optional<std::size_t> index = append_to_copy(current, entry)) return *index;
    }
  }
  std::size_t remove_if(Predicate predicate, void* context);

  /// Null until the first entry. The caller is in a guard.
  [[nodiscard]] Block* block() const noexcept {
    // Acquire pairs with the swap in `publish`: the copied slots are visible.
    return block_.load(std::memory_order_acquire);
  }

 private:
  bool publish(Block* sealed, Block* copy) noexcept;
  std::optional<std::size_t> append_to_copy(Block* sealed, const void* entry);

  Atomic<Block*> block_{nullptr};
};

}  // namespace detail

/// A range over the entries that an array had when the enumerator was made. Later appends and
/// removals do not show in it. It is valid until the guard or scope around it closes.
template <class T, bool Reversed = false>
class Enumerator {
 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = T*;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = T*;

    Iterator() = default;
    Iterator(const detail::Slot* origin, difference_type left) noexcept
        : origin_(origin), left_(left) {}

    T* operator*() const noexcept {
      const detail::Slot& slot = Reversed ? (origin_ + left_)[-1] : origin_[-left_];
      return static_cast<T*>(const_cast<void*>(slot.load(std::memory_order_relaxed)));
    }
    Iterator operator+(difference_type steps) const noexcept { return {origin_, left_ - steps}; }
    Iterator& operator++() noexcept {
#ifndef __clang__
      // Keeps the countdown, which g++ would turn into a longer comparison of addresses.
      asm("" : "+r"(left_));
#endif
      --left_;
      return *this;
    }
    Iterator operator++(int) noexcept { return {origin_, left_--}; }
    bool operator==(Iterator other) const noexcept { return left_ == other.left_; }
    difference_type operator-(Iterator other) const noexcept { return other.left_ - left_; }

   private:
    const detail::Slot* origin_ = nullptr;  // Where the walk ends.
    difference_type left_ = 0;
  };

  explicit Enumerator(std::span<const detail::Slot> slots) noexcept : slots_(slots) {}

  [[nodiscard]] Iterator begin() const noexcept { return end() + -std::ssize(slots_); }
  [[nodiscard]] Iterator end() const noexcept {
    return {slots_.data() + (Reversed ? 0 : size()), 0};
  }
  [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }

 private:
  std::span<const detail::Slot> slots_;
};

/// The same entries, last first.
template <class T>
using ReverseEnumerator = Enumerator<T, true>;

/// Every member but the destructor may be called from any thread at any time, and none takes a
/// lock. The enumerators throw `no_scope` outside a guard or scope; the others open their own.
template <class T>
class PointerArray {
 public:
  PointerArray() = default;

  /// Starts with `entries`, and no spare room.
  explicit PointerArray(std::span<T* const> entries)
      : array_(Vector<const void*>(entries.begin(), entries.end())) {}

  /// Lock-free. Returns the entry's index. Throws `invalid_argument` for null, or std::bad_alloc.
  std::size_t append(T* entry) { return array_.append(entry); }

  /// Wait-free.
  [[nodiscard]] std::size_t count() const {
    const Guard guard;
    return forward().size();
  }

  /// Wait-free. Null past the end.
  [[nodiscard]] T* get(std::size_t index) const {
    const Guard guard;
    detail::Block* block = array_.block();
    return block != nullptr ? typed(block->get(index)) : nullptr;
  }

  /// The index of the first entry equal to `entry`.
  [[nodiscard]] std::optional<std::size_t> find(const T* entry) const {
    const Guard guard;
    std::size_t index = 0;
    for (const T* candidate : forward()) {
      if (candidate == entry) return index;
      ++index;
    }
    return std::nullopt;
  }

  [[nodiscard]] Enumerator<T> forward() const { return Enumerator<T>{all()}; }
  [[nodiscard]] ReverseEnumerator<T> reverse() const { return ReverseEnumerator<T>{all()}; }

  /// The first `limit` entries, or all if there are fewer, last first.
  [[nodiscard]] ReverseEnumerator<T> reverse(std::size_t limit) const {
    return ReverseEnumerator<T>{first(limit)};
  }

  /// Lock-free. Drops the entries for which `predicate(T*)` holds, keeps the order of the rest,
  /// shrinks the array to fit, and returns how many it dropped. An entry appended during the call
  /// may go unexamined. The predicate runs again if another removal finishes first.
  template <class Predicate>
  std::size_t remove_if(Predicate predicate) {
    const auto call = [](void* context, const void* entry) -> bool {
      return (*static_cast<Predicate*>(context))(typed(entry));
    };
    return array_.remove_if(call, static_cast<void*>(&predicate));
  }

 private:
  static T* typed(const void* entry) noexcept { return static_cast<T*>(const_cast<void*>(entry)); }

  [[nodiscard, gnu::always_inline]] std::span<const detail::Slot> all() const {
    require_guard();
    detail::Block* block = array_.block();
    if (block == nullptr) [[unlikely]]
      return {};
    return {block->slots(), block->count()};
  }

  [[nodiscard, gnu::always_inline]] std::span<const detail::Slot> first(std::size_t limit) const {
    require_guard();
    detail::Block* block = array_.block();
    if (block == nullptr || limit == 0) return {};
    if (block->get(limit - 1) == nullptr) [[unlikely]]
      limit = std::min(limit, block->count());
    return {block->slots(), limit};
  }

  detail::UntypedArray array_;
};

}  // namespace graft::concurrent
