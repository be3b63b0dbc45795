#include "tests/support/allocator.hpp"

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <utility>

#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/concurrent/spread_count.hpp>

#include "concurrent/immortal.hpp"

namespace graft::test {
namespace {

/// Catches one of the calling thread's allocations. Without a `pause`, that allocation fails.
class Trap {
 public:
  Trap(int index, const Work* pause) noexcept : left_(index), pause_(pause) { armed = this; }
  Trap(const Trap&) = delete;
  Trap& operator=(const Trap&) = delete;
  ~Trap() { armed = nullptr; }

  [[nodiscard]] bool has_sprung() const noexcept { return left_ < 0; }

  bool admit() noexcept {
    if (left_-- != 0) return true;
    if (pause_ != nullptr) (*pause_)();
    return pause_ != nullptr;
  }

  static inline constinit thread_local Trap* armed = nullptr;

 private:
  int left_;
  const Work* pause_;
};

constinit thread_local std::atomic<bool> inside_allocator{false};

// Relaxed, so that the counts order nothing and hide no race from ThreadSanitizer.
constinit std::atomic<long> blocks{0};
constinit std::atomic<long> bytes{0};

void count(void* block, long sign) noexcept {
  blocks.fetch_add(sign, std::memory_order_relaxed);
  bytes.fetch_add(sign * static_cast<long>(malloc_usable_size(block)), std::memory_order_relaxed);
}

class TestAllocator final : public concurrent::Allocator {
 public:
  void* allocate(std::size_t size, std::size_t alignment) noexcept override {
    if (!admit_allocation()) return nullptr;
    inside_allocator.store(true, std::memory_order_relaxed);
    void* block = concurrent::system_allocator().allocate(size, alignment);
    if (block != nullptr) count(block, 1);
    inside_allocator.store(false, std::memory_order_relaxed);
    return block;
  }

  void free(void* block) noexcept override {
    inside_allocator.store(true, std::memory_order_relaxed);
    count(block, -1);
    concurrent::system_allocator().free(block);
    inside_allocator.store(false, std::memory_order_relaxed);
  }
};

[[gnu::constructor(101)]] void install() {
  if (secure_getenv(own_allocator_variable) == nullptr) {
    concurrent::set_allocator(*new TestAllocator);
  }
}

struct LastingCount final : concurrent::SpreadCount {
  void on_zero() noexcept override {}
};

// The reclaimer thread takes a record for good when it first frees something, and a page of counts
// when it first ends an object or a plugin's method.
void settle() {
  static const bool reclaimer_has_run = [] {
    static Event freed;
    concurrent::defer([] {
      static concurrent::Immortal<LastingCount> count;
      count->add();
      count->drop();
      freed.set();
    });
    freed.wait();
    return true;
  }();
  if (reclaimer_has_run) free_retired();
}

}  // namespace

long live_blocks() {
  settle();
  return blocks.load(std::memory_order_relaxed);
}

long live_bytes() {
  settle();
  return bytes.load(std::memory_order_relaxed);
}

bool with_failed_allocation(int index, const Work& work) {
  Trap trap{index, nullptr};  // NOLINT(misc-const-correctness): it changes through `armed`.
  work();
  return trap.has_sprung();
}

PausedThread frozen_at_allocation(int index, Work work) {
  return PausedThread{[index, work = std::move(work)](const Work& pause) {
    Trap trap{index, &pause};  // NOLINT(misc-const-correctness): it changes through `armed`.
    work();
  }};
}

bool is_inside_allocator() noexcept { return inside_allocator.load(std::memory_order_relaxed); }

bool admit_allocation() noexcept { return Trap::armed == nullptr || Trap::armed->admit(); }

}  // namespace graft::test
