#include <graft/concurrent/allocator.hpp>

#include <oneapi/tbb/scalable_allocator.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <graft/concurrent/retire.hpp>
#include <graft/error.hpp>

#include "concurrent/checker/choice.hpp"
#include "concurrent/checker/hooks.hpp"
#include "concurrent/immortal.hpp"
#include "concurrent/process/fork.hpp"

namespace graft::concurrent {
namespace {

class SystemAllocator final : public Allocator {
 public:
  void* allocate(std::size_t size, std::size_t alignment) noexcept override {
    if (alignment <= default_alignment) return std::malloc(size);
    void* block = nullptr;
    return posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
  }
  void free(void* block) noexcept override { std::free(block); }
  void* allocate_zeroed(std::size_t size, std::size_t alignment) noexcept override {
    return alignment <= default_alignment ? std::calloc(1, size)
                                          : Allocator::allocate_zeroed(size, alignment);
  }
  void* reallocate(void* block, std::size_t old_size, std::size_t new_size,
                   std::size_t alignment) noexcept override {
    // realloc frees a block that is resized to nothing.
    return alignment <= default_alignment
               ? std::realloc(block, std::max<std::size_t>(new_size, 1))
               : Allocator::reallocate(block, old_size, new_size, alignment);
  }
};

class ScalableAllocator final : public Allocator {
 public:
  void* allocate(std::size_t size, std::size_t alignment) noexcept override {
    return scalable_aligned_malloc(std::max<std::size_t>(size, 1), alignment);
  }
  void free(void* block) noexcept override { scalable_aligned_free(block); }
};

constinit Immortal<SystemAllocator> system_instance;
[[maybe_unused]] constinit Immortal<ScalableAllocator> scalable_instance;

constinit Atomic<Allocator*> chosen{nullptr};

/// Makes `allocator` the choice, unless there is one already.
bool choose(Allocator& allocator) noexcept {
  Allocator* first = nullptr;
  // Release pairs with each acquire of either pointer: the allocator is fully constructed. Acquire
  // pairs with the choice that won, which a loser publishes too rather than wait for the winner.
  const bool won = chosen.compare_exchange_strong(first, &allocator, std::memory_order_acq_rel,
                                                  std::memory_order_acquire);
  detail::settled_allocator.store(
      checker::is_on ? &checker::checking_allocator() : &detail::chosen_allocator(),
      std::memory_order_release);
  return won;
}

GRAFT_FAST_TLS Allocator* held_for_fork = nullptr;

[[gnu::constructor(101)]] void pass_forks_on() {
  const auto before = [] {
    held_for_fork = &detail::chosen_allocator();
    held_for_fork->before_fork();
  };
  const auto after = [] { held_for_fork->after_fork(); };
  register_fork_handlers(ForkStage::allocator, {before, after, after});
}

}  // namespace

constinit Atomic<Allocator*> detail::settled_allocator{nullptr};

Allocator::~Allocator() = default;

void* Allocator::allocate_zeroed(std::size_t size, std::size_t alignment) noexcept {
  void* block = allocate(size, alignment);
  return block != nullptr ? std::memset(block, 0, size) : nullptr;
}

void* Allocator::reallocate(void* block, std::size_t old_size, std::size_t new_size,
                            std::size_t alignment) noexcept {
  void* moved = allocate(new_size, alignment);
  if (moved != nullptr && block != nullptr) {
    std::memcpy(moved, block, std::min(old_size, new_size));
    free(block);
  }
  return moved;
}

void Allocator::free_deferred(void* block, std::size_t size) {
  if (block != nullptr) defer([this, block] { free(block); }, size);
}

Allocator& system_allocator() noexcept { return system_instance.value; }

Allocator& scalable_allocator() noexcept {
#ifdef GRAFT_THREAD_SANITIZER
  return system_allocator();
#else
  return scalable_instance.value;
#endif
}

void set_allocator(Allocator& allocator) {
  if (!choose(allocator)) {
    throw Error{ErrorCode::allocator_in_use,
                "graft's allocator is already in use; call set_allocator once, before the first "
                "runtime, patch or pointer array is made"};
  }
}

Allocator& detail::settle_allocator() noexcept {
  choose(system_allocator());
  return allocator();
}

Allocator& detail::chosen_allocator() noexcept {
  // Acquire pairs with the release in `choose`.
  Allocator* choice = chosen.load(std::memory_order_acquire);
  return choice != nullptr ? *choice : system_allocator();
}

void* detail::allocate_forever(std::size_t size, std::size_t alignment) {
  Allocator& source = chosen_allocator();
  return or_bad_alloc(checker::is_on ? checker::allocate_anchored(source, size, alignment)
                                     : source.allocate(size, alignment));
}

}  // namespace graft::concurrent
