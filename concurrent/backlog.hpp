// What has been retired and not freed yet.
//
// Anyone pushes on `incoming_`, a lock-free stack that is only ever emptied whole and so has no
// ABA. Sealing turns its contents into a batch with an epoch. Batches wait in order of epoch. The
// mutex covers them. Nothing is freed under it, and only a collector or a report takes it: never
// `retire`.
#pragma once

#include <oneapi/tbb/concurrent_queue.h>

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <graft/concurrent/atomic.hpp>
#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/retire.hpp>

namespace graft::concurrent::detail {

/// A stack of retired things, linked through them.
class RetiredList {
 public:
  void push(Retirable& retired) noexcept {
    retired.next_ = head_.load(std::memory_order_relaxed);
    // Release pairs with take_all: the unlink comes before the epoch that covers it. It is also
    // sequentially consistent, for Reclaimer::wake.
    while (!head_.compare_exchange_weak(retired.next_, &retired, std::memory_order_seq_cst,
                                        std::memory_order_relaxed)) {
    }
  }

  void push_all(Retirable* first) noexcept {
    while (first != nullptr) push(*std::exchange(first, first->next_));
  }

  /// Empties the list. Returns its contents, oldest first, and adds up their sizes.
  Retirable* take_all(std::size_t& bytes) noexcept {
    Retirable* oldest = nullptr;
    for (Retirable* rest = head_.exchange(nullptr, std::memory_order_seq_cst); rest != nullptr;) {
      Retirable* taken = std::exchange(rest, rest->next_);
      taken->next_ = std::exchange(oldest, taken);
      bytes += taken->bytes_;
    }
    return oldest;
  }

  [[nodiscard]] bool empty() const noexcept {
    return head_.load(std::memory_order_seq_cst) == nullptr;
  }

 private:
  Atomic<Retirable*> head_{nullptr};
};

struct Batch {
  Retirable* first = nullptr;
  Epoch epoch = 0;
  Epoch origin = 0;  // Its own epoch, or the origin of the batch whose frees retired it.
  std::size_t bytes = 0;
  std::chrono::steady_clock::time_point sealed_at;
};

using Pages = std::map<const void*, std::vector<std::byte>>;

/// The queue keeps its roots in oneTBB's own heap, which leak checkers do not scan. This lists its
/// pages where they look, so that they find what is still waiting at exit.
template <class T>
struct PageAllocator {
  using value_type = T;

  explicit PageAllocator(Pages& list) noexcept : pages(&list) {}
  template <class U>
  PageAllocator(const PageAllocator<U>& other) noexcept : pages(other.pages) {}

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    std::vector<std::byte> page(count * sizeof(T));
    void* start = page.data();
    pages->emplace(start, std::move(page));
    return static_cast<T*>(start);
  }
  void deallocate(T* start, std::size_t /*count*/) noexcept { pages->erase(start); }
  bool operator==(const PageAllocator&) const = default;

  Pages* pages;
};

class Backlog {
 public:
  /// Lock-free.
  void push(Retirable& retired) noexcept { incoming_.push(retired); }
  void push_all(Retirable* first) noexcept { incoming_.push_all(first); }

  /// Lock-free.
  [[nodiscard]] bool empty() const noexcept {
    return incoming_.empty() && !has_batches_.load(std::memory_order_seq_cst);
  }

  /// Seals all that has been pushed. Returns an epoch above the origin of every batch so far.
  Epoch seal() noexcept;

  /// Seals what the frees of a batch from `origin` have retired.
  void seal(RetiredList& consequences, Epoch origin) noexcept;

  /// Takes the oldest batch out, if it was sealed before `limit` and no guard protects it any more.
  std::optional<Batch> take_expired(Epoch limit) noexcept;

  /// Whether anything with an origin before `epoch` is still here.
  bool holds_origin_before(Epoch epoch) noexcept;

  /// The waiting batches, oldest first.
  std::vector<Batch> batches();

  /// Held across a fork.
  std::mutex& mutex() noexcept { return mutex_; }

 private:
  void seal_locked(RetiredList& list, Epoch origin) noexcept;
  void unseal_locked() noexcept;
  void pop_front() noexcept;

  RetiredList incoming_;
  Atomic<bool> has_batches_{false};

  std::mutex mutex_;
  Pages pages_;
  tbb::concurrent_queue<Batch, PageAllocator<Batch>> queue_{PageAllocator<Batch>{pages_}};
  std::size_t queued_ = 0;                // The queue's own count includes a push that failed.
  std::optional<Batch> front_;            // Popped already, since the queue has no way to peek.
  Epoch expired_below_ = 0;               // The result of the latest scan of the pins.
  std::optional<Epoch> unsealed_origin_;  // The oldest origin among what went back to `incoming_`.
};

/// The reclaimer's.
Backlog& the_backlog() noexcept;

}  // namespace graft::concurrent::detail
