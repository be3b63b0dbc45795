// Brings what does not use graft's allocator, such as standard containers, under the same traps.
#include <algorithm>
#include <cstdlib>
#include <new>

#include <graft/concurrent/allocator.hpp>

#include "tests/support/allocator.hpp"

void* operator new(std::size_t size, std::align_val_t alignment) {
  if (!graft::test::admit_allocation()) throw std::bad_alloc{};
  void* block = graft::concurrent::system_allocator().allocate(std::max<std::size_t>(size, 1),
                                                               static_cast<std::size_t>(alignment));
  if (block == nullptr) throw std::bad_alloc{};
  graft::test::blocks_from_new.fetch_add(1, std::memory_order_relaxed);
  return block;
}

void* operator new(std::size_t size) {
  return operator new(size, std::align_val_t{graft::concurrent::default_alignment});
}

void operator delete(void* block) noexcept {
  if (block != nullptr) graft::test::blocks_from_new.fetch_sub(1, std::memory_order_relaxed);
  std::free(block);
}

void operator delete(void* block, std::size_t) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t) noexcept { operator delete(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  operator delete(block);
}
