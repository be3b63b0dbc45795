// The allocator that graft's memory comes from.
//
//   struct Arena : graft::concurrent::Allocator {
//     void* allocate(std::size_t size, std::size_t alignment) noexcept override;
//     void free(void* block) noexcept override;
//   };
//   graft::concurrent::set_allocator(*new Arena);  // first thing in main
#pragma once

#include <cstddef>
#include <new>
#include <string>
#include <vector>

#include <graft/concurrent/atomic.hpp>
#include <graft/export.hpp>

namespace graft::concurrent {

inline constexpr std::size_t default_alignment = alignof(std::max_align_t);

/// Called from any thread, at times under graft's locks, so it must not call graft. An allocation
/// that fails returns null. Alignments are powers of two.
class GRAFT_API Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator();

  virtual void* allocate(std::size_t size, std::size_t alignment) noexcept = 0;

  /// `block` is never null, and may come from another thread.
  virtual void free(void* block) noexcept = 0;

  /// By default `allocate`, then a fill.
  virtual void* allocate_zeroed(std::size_t size, std::size_t alignment) noexcept;

  /// By default `allocate`, a copy and `free`. On failure `block` is untouched.
  virtual void* reallocate(void* block, std::size_t old_size, std::size_t new_size,
                           std::size_t alignment) noexcept;

  /// An allocator with a lock takes it here and releases it in `after_fork`, which both processes
  /// call. Handlers of its own from `pthread_atfork` would run while a commit may be waiting for
  /// that lock.
  virtual void before_fork() noexcept {}
  virtual void after_fork() noexcept {}

  /// Frees `block` once every guard that is open now has closed, so no reader meets its address
  /// again as something else. Never waits. Throws std::bad_alloc, and then `block` is untouched.
  void free_deferred(void* block, std::size_t size);
};

/// The C library's allocator, which is the default.
GRAFT_API Allocator& system_allocator() noexcept;

/// oneTBB's allocator, which is quicker when blocks are freed by another thread. ThreadSanitizer
/// cannot see it hand a block from thread to thread, so that build returns `system_allocator()`.
/// It does not guard its locks across `fork`, so a child of a threaded process cannot rely on it.
GRAFT_API Allocator& scalable_allocator() noexcept;

/// Call it before the first runtime, patch or pointer array; afterwards it throws
/// `allocator_in_use`. The allocator must last as long as the process.
GRAFT_API void set_allocator(Allocator& allocator);

namespace detail {
GRAFT_API extern Atomic<Allocator*> settled_allocator;
GRAFT_API Allocator& settle_allocator() noexcept;

/// For records that are reused and never freed. It leaves the choice of allocator open.
GRAFT_API void* allocate_forever(std::size_t size, std::size_t alignment);

inline void* or_bad_alloc(void* block) {
  if (block == nullptr) throw std::bad_alloc{};
  return block;
}
}  // namespace detail

/// The allocator in use. The first call settles it. Under GRAFT_CHECK_LEAKS=1 this is the checking
/// allocator, which takes its memory from the one that was chosen.
inline Allocator& allocator() noexcept {
  // Acquire pairs with the release that settled it: the allocator is fully constructed.
  Allocator* settled = detail::settled_allocator.load(std::memory_order_acquire);
  return settled != nullptr ? *settled : detail::settle_allocator();
}

/// Throws std::bad_alloc.
inline void* allocate(std::size_t size, std::size_t alignment = default_alignment) {
  return detail::or_bad_alloc(allocator().allocate(size, alignment));
}

/// Throws std::bad_alloc.
inline void* allocate_zeroed(std::size_t size, std::size_t alignment = default_alignment) {
  return detail::or_bad_alloc(allocator().allocate_zeroed(size, alignment));
}

/// A base class that sends `new` and `delete` to graft's allocator.
struct Allocated {
  static void* operator new(std::size_t size) { return allocate(size); }
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return allocate(size, static_cast<std::size_t>(alignment));
  }
  static void operator delete(void* block) noexcept { allocator().free(block); }
  static void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
    allocator().free(block);
  }
};

/// Sends a standard container to graft's allocator.
template <class T>
struct StdAllocator {
  using value_type = T;

  StdAllocator() = default;
  template <class U>
  StdAllocator(const StdAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) {
    constexpr std::size_t size = sizeof(T[1]);
    return static_cast<T*>(concurrent::allocate(count * size, alignof(T)));
  }
  void deallocate(T* block, std::size_t /*count*/) noexcept {
    allocator().free(static_cast<void*>(block));
  }
  bool operator==(const StdAllocator&) const = default;
};

template <class T>
using Vector = std::vector<T, StdAllocator<T>>;
using String = std::basic_string<char, std::char_traits<char>, StdAllocator<char>>;

}  // namespace graft::concurrent
