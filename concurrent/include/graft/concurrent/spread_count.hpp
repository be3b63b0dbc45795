// A count of users that threads raise and lower with no atomic read-modify-write, and whose zero is
// only looked for once its owner has closed it.
//
// While it is open, a guarded thread counts in a slot of its own, and any other in `shared_`, which
// holds a large bias. `close` clears the flag and retires the count. When that is reclaimed, every
// thread that saw the flag set has left its guard, so the slots are final: they are folded into
// `shared_` and the bias is taken out. Whoever then brings `shared_` to zero calls `on_zero`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <graft/concurrent/atomic.hpp>
#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/export.hpp>

namespace graft::concurrent {
namespace detail {

// Two rising totals rather than a balance, so that a racing sum can err on the high side only.
struct CountSlot {
  Atomic<std::uint64_t> added{0};
  Atomic<std::uint64_t> dropped{0};
};

inline constexpr std::size_t slots_per_count_page = 256;
inline constexpr std::size_t count_pages_per_thread = 512;

struct CountPage {
  std::array<CountSlot, slots_per_count_page> slots;
};

struct CountTicket;

}  // namespace detail

/// No member waits. The object must last until `on_zero`, unless it was never used.
class GRAFT_API SpreadCount : private Retirable {
 public:
  /// The caller is a user already, or is in a guard that it opened before `close` was called.
  void add() noexcept { add_in(is_guarded() ? own_slot() : nullptr); }

  /// For a caller who is not a user. Returns false once the count has reached zero.
  [[nodiscard]] bool try_add() noexcept;

  void drop() noexcept { drop_in(is_guarded() ? own_slot() : nullptr); }

  /// After `close`: drops the caller's use if it is the only one, without calling `on_zero`.
  /// Returns false, and changes nothing, if there are others.
  [[nodiscard]] bool try_drop_last() noexcept;

  /// The same as `add` and `drop`, for a caller who is known to be in a guard, or to have a Hold.
  void add_in_guard() noexcept { add_in(own_slot()); }
  void drop_in_guard() noexcept { drop_in(own_slot()); }

  /// Before `close` only. Exact when nothing races with it; otherwise it still includes every user
  /// that was there throughout the call.
  [[nodiscard]] std::uint64_t estimate() const noexcept;

  /// Call it once. `on_zero` follows when the guards open now have closed and no user is left.
  void close() noexcept;

 protected:
  SpreadCount();  // Throws std::bad_alloc.
  ~SpreadCount();

 private:
  /// Runs once, on any thread, and may destroy this object.
  virtual void on_zero() noexcept = 0;

  void reclaim() noexcept final;
  void subtract_shared(std::uint64_t amount) noexcept;
  [[nodiscard]] detail::CountSlot* make_own_slot() const noexcept;

  [[nodiscard]] detail::CountSlot* own_slot() const noexcept {
    if (!spread_.load(std::memory_order_relaxed)) return nullptr;
    detail::CountPage* page = detail::this_thread.first_count_page;
    if (index_ < detail::slots_per_count_page && page != nullptr) [[likely]]
      return &page->slots[index_];
    if (detail::this_thread.count_pages == nullptr) return nullptr;
    page = detail::this_thread.count_pages[index_ / detail::slots_per_count_page].load(
        std::memory_order_relaxed);
    return page != nullptr ? &page->slots[index_ % detail::slots_per_count_page] : make_own_slot();
  }

  void add_in(detail::CountSlot* slot) noexcept {
    if (slot != nullptr) [[likely]] {
      bump(slot->added);
    } else {
      shared_.fetch_add(1, std::memory_order_relaxed);
    }
  }

  void drop_in(detail::CountSlot* slot) noexcept {
    if (slot != nullptr) [[likely]] {
      bump(slot->dropped);
    } else {
      subtract_shared(1);
    }
  }

  static void bump(Atomic<std::uint64_t>& total) noexcept {
    // Release pairs with the acquire in estimate: a drop is never seen without its add.
    total.store(total.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  detail::CountTicket* ticket_;
  std::uint32_t index_;
  Atomic<bool> spread_;
  Atomic<std::uint64_t> shared_;
};

}  // namespace graft::concurrent
