// Protection from frees: the reader's side of the epoch protocol.
//
//   {
//     graft::concurrent::Guard guard;
//     Node* node = head.load(std::memory_order_acquire);  // not freed before the guard closes
//   }
//
// A reader copies the global epoch into its pin, then reads; it clears the pin when done. The
// reclaimer reads the pins (epoch.hpp has its side and the argument). Only the owner changes a pin.
#pragma once

#include <cstdint>

#include <graft/concurrent/atomic.hpp>
#include <graft/export.hpp>

namespace graft::concurrent {
namespace detail {

using Epoch = std::uint64_t;
inline constexpr Epoch unpinned = 0;

struct CountPage;

/// It starts as zeros, which is all that a thread gets if it starts while graft is being loaded.
struct ThreadState {
  Atomic<Epoch>* pin = nullptr;        // Null until the thread registers.
  Atomic<Epoch>* plain_pin = nullptr;  // The same, if a plain store is enough to set it.
  std::uint64_t innermost = 0;         // The mark of the newest open Nesting.
  Atomic<CountPage*>* count_pages = nullptr;
  CountPage* first_count_page = nullptr;  // A copy, which saves most counts a load.
};

GRAFT_API extern GRAFT_FAST_TLS ThreadState this_thread;
GRAFT_API extern Atomic<Epoch> global_epoch;
GRAFT_API extern Atomic<bool> readers_collect;  // Set while work waits with no reclaimer thread.

GRAFT_API Atomic<Epoch>& register_and_pin();
GRAFT_API void collect_as_reader() noexcept;
[[noreturn]] GRAFT_API void throw_unguarded();

/// For the calling thread's own pins.
inline bool is_set(const Atomic<Epoch>& pin) noexcept {
  return pin.load(std::memory_order_relaxed) != unpinned;
}

inline bool is_pinned() noexcept { return this_thread.pin != nullptr && is_set(*this_thread.pin); }

/// Pins the thread, unless it is pinned already.
class Pin {
 public:
  Pin() : pin_(this_thread.plain_pin) {
    if (pin_ != nullptr && !is_set(*pin_)) [[likely]] {
      set_plainly(*pin_);
    } else {
      pin_ = is_pinned() ? nullptr : &register_and_pin();
    }
  }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  [[gnu::always_inline]] ~Pin() {
    if (!is_outermost()) [[unlikely]]
      return;
    // Release pairs with the acquire in oldest_pin: no read of ours comes after the free.
    pin_->store(unpinned, std::memory_order_release);
    if (readers_collect.load(std::memory_order_relaxed)) [[unlikely]]
      collect_as_reader();
  }

  [[nodiscard]] bool is_outermost() const noexcept { return pin_ != nullptr; }

  static void set_plainly(Atomic<Epoch>& pin) noexcept {
    // Acquire pairs with advance_epoch: a pin of a later epoch never sees what was unlinked in an
    // earlier one. Release pairs with oldest_pin, as in the destructor, for the previous guard.
    pin.store(global_epoch.load(std::memory_order_acquire), std::memory_order_release);
    // Forbids reading a pointer first and announcing the pin after the reclaimer has looked.
    light_fence();
  }

 private:
  Atomic<Epoch>* pin_;  // The one that this set.
};

/// Returns `read()`, which calls nothing, under a pin. Where pinning takes more than a plain store
/// it returns zero instead, so that its caller needs no stack frame.
template <class Read>
[[gnu::always_inline]] inline auto read_briefly(Read read) noexcept -> decltype(read()) {
  Atomic<Epoch>* pin = this_thread.plain_pin;
  if (pin == nullptr || is_set(*pin)) [[unlikely]]
    return is_pinned() ? read() : decltype(read()){};
  Pin::set_plainly(*pin);
  const auto result = read();
  pin->store(unpinned, std::memory_order_release);  // As in ~Pin.
  return result;
}

/// A place in the thread's stack of open guards, scopes and pools. Its mark is the thread's number
/// in the high half, and its depth in the low. Its address would do too, but a scope whose address
/// is never taken stays in registers, and its time goes on stores.
class Nesting {
 public:
  Nesting() noexcept : mark_(this_thread.innermost) {
    if (mark_ == 0) [[unlikely]]
      mark_ = number_thread();
    this_thread.innermost = ++mark_;
  }
  /// A thread that has registered has its number.
  explicit Nesting(const Pin& /*pin*/) noexcept : mark_(++this_thread.innermost) {}
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  [[gnu::always_inline]] ~Nesting() {
    require_innermost();
    this_thread.innermost = mark_ - 1;
  }

  /// Stops the program unless this is the newest of those open on the calling thread.
  [[gnu::always_inline]] void require_innermost() const noexcept {
    if (this_thread.innermost != mark_) [[unlikely]]
      report_misplaced(mark_);
  }

  static bool is_any_open() noexcept {
    return static_cast<std::uint32_t>(this_thread.innermost) != 0;
  }

  /// Gives the thread a number, unless it has one, and returns its innermost mark. An address of
  /// its own would not do: the next thread gets that again.
  GRAFT_API static std::uint64_t number_thread() noexcept;

 private:
  [[noreturn]] GRAFT_API static void report_misplaced(std::uint64_t mark) noexcept;

  // g++ keeps a const object in memory, unless it has a mutable member.
  mutable std::uint64_t mark_;
};

}  // namespace detail

/// While a guard is open, nothing that is retired after it opened is freed. Guards nest. Opening
/// and closing one never waits. The first on a thread registers it, and may throw std::bad_alloc.
/// Closing one on another thread or out of order stops the program with a message. Where the
/// background thread cannot be created, closing the outermost one frees what has expired.
class Guard {
 public:
  Guard() = default;
  [[gnu::always_inline]] ~Guard() = default;

  /// Stops the program unless this guard is the next that the calling thread should close.
  [[gnu::always_inline]] void require_innermost() const noexcept { nesting_.require_innermost(); }

  /// Whether the thread had no protection before this guard opened.
  [[nodiscard]] bool is_outermost() const noexcept { return pin_.is_outermost(); }

 private:
  detail::Pin pin_;
  detail::Nesting nesting_{pin_};  // Destroyed first, so the check comes before the pin is touched.
};

/// Whether the calling thread has a guard, or a graft::Scope, open.
inline bool is_guarded() noexcept { return detail::is_pinned(); }

/// Throws `no_scope` unless `is_guarded()`.
inline void require_guard() {
  if (!is_guarded()) [[unlikely]]
    detail::throw_unguarded();
}

}  // namespace graft::concurrent
