#include "stress/model/engine/memory.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>

#include "runtime/support/arithmetic.hpp"
#include "stress/model/engine/shadow.hpp"
#include "stress/model/engine/stand_in.hpp"

namespace graft::model {

// glibc's own allocator, by the names that it keeps when `malloc` is replaced.
extern void* libc_memalign(std::size_t alignment, std::size_t size) __asm__("__libc_memalign");
extern void* libc_realloc(void* block, std::size_t size) __asm__("__libc_realloc");
extern void libc_free(void* block) __asm__("__libc_free");

namespace {

constexpr std::size_t word = sizeof(void*);
constexpr std::size_t usual_alignment = alignof(std::max_align_t);
constexpr std::size_t largest_alignment = 4096;
constexpr int garbage = 0xcd;

alignas(largest_alignment) constinit std::array<std::byte, std::size_t{8} << 20U> heap{};
constinit std::size_t heap_used = 0;

using graft::detail::round_up;

bool is_in_heap(const void* block) {
  return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(heap.data()) <
         heap.size();
}

std::size_t& size_of(void* block) { return static_cast<std::size_t*>(block)[-1]; }

void* allocate(std::size_t size, std::size_t alignment, const void* caller) {
  if (mode == Mode::engine) return libc_memalign(alignment, size);
  size = round_up(std::max(size, word), word);
  const std::size_t start = round_up(heap_used + word, std::max(alignment, usual_alignment));
  if (start + size > heap.size()) return nullptr;
  heap_used = start + size;
  void* block = std::memset(&heap[start], garbage, size);
  size_of(block) = size;
  touch(Access::allocation, block, size, caller);
  return block;
}

void release(void* block, const void* caller) {
  if (is_in_heap(block)) {
    touch(Access::free, block, size_of(block), caller);
  } else {
    libc_free(block);
  }
}

Bytes in_memory(const dl_phdr_info& module, const ElfW(Phdr) & segment) {
  return {reinterpret_cast<std::byte*>(module.dlpi_addr + segment.p_vaddr), segment.p_memsz};
}

const ElfW(Phdr) * find_segment(const dl_phdr_info& module, ElfW(Word) type) {
  const std::span segments{module.dlpi_phdr, module.dlpi_phnum};
  const auto found = std::ranges::find(segments, type, &ElfW(Phdr)::p_type);
  return found != segments.end() ? &*found : nullptr;
}

/// What stays writable of a segment after relocation.
Bytes writable_part(const dl_phdr_info& module, const ElfW(Phdr) & segment) {
  if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) return {};
  Bytes part = in_memory(module, segment);
  if (const auto* fixed = find_segment(module, PT_GNU_RELRO);
      fixed != nullptr && fixed->p_vaddr == segment.p_vaddr) {
    part = part.subspan(std::min(fixed->p_memsz, part.size()));
  }
  return {part.data(), round_up(part.size(), word)};
}

}  // namespace

Snapshot::Snapshot(Bytes set_up_frames)
    : heap_(save({heap.data(), heap_used})), data_{save(set_up_frames)} {
  add_modules();
}

void Snapshot::add_modules() {
  const auto add = [](dl_phdr_info* module, std::size_t /*size*/, void* context) {
    auto& self = *static_cast<Snapshot*>(context);
    const std::string_view path = module->dlpi_name;
    if (!path.empty() && !path.substr(path.rfind('/') + 1).starts_with("libgraft")) return 0;
    for (const auto& segment : std::span{module->dlpi_phdr, module->dlpi_phnum}) {
      const Bytes part = writable_part(*module, segment);
      const bool is_engine = std::less_equal{}(part.data(), heap.data()) &&
                             std::less{}(heap.data(), part.data() + part.size());
      if (!part.empty() && !is_engine) self.data_.push_back(save(part));
    }
    if (const auto* segment = find_segment(*module, PT_TLS)) {
      std::vector<std::byte> initial(segment->p_memsz);
      std::ranges::copy(in_memory(*module, *segment).first(segment->p_filesz), initial.begin());
      self.thread_locals_.push_back(
          {save({static_cast<std::byte*>(module->dlpi_tls_data), initial.size()}), initial,
           std::vector(most_threads + 1, initial)});
    }
    return 0;
  };
  dl_iterate_phdr(add, this);
}

std::vector<Bytes> Snapshot::regions() const {
  std::vector<Bytes> all{heap};
  for (const Saved& saved : data_) all.push_back(saved.place);
  return all;
}

void Snapshot::restore() {
  const auto put_back = [](const Saved& saved) {
    std::ranges::copy(saved.contents, saved.place.begin());
  };
  put_back(heap_);
  heap_used = heap_.place.size();
  std::ranges::for_each(data_, put_back);
  for (ThreadLocals& locals : thread_locals_) {
    put_back(locals.of_set_up);
    std::ranges::fill(locals.of_thread, locals.initial);
  }
  thread_in_place_ = set_up_thread;
}

void Snapshot::switch_to(unsigned thread) {
  if (thread == thread_in_place_) return;
  for (ThreadLocals& locals : thread_locals_) {
    std::ranges::copy(locals.of_set_up.place, locals.of_thread[thread_in_place_].begin());
    std::ranges::copy(locals.of_thread[thread], locals.of_set_up.place.begin());
  }
  thread_in_place_ = thread;
}

GRAFT_STAND_IN(void*, malloc, (std::size_t size)) {
  return allocate(size, usual_alignment, GRAFT_CALLER);
}

GRAFT_STAND_IN(void*, calloc, (std::size_t count, std::size_t size)) {
  void* block = allocate(count * size, usual_alignment, GRAFT_CALLER);
  return block != nullptr ? std::memset(block, 0, count * size) : nullptr;
}

GRAFT_STAND_IN(void*, aligned_alloc, (std::size_t alignment, std::size_t size)) {
  return allocate(size, alignment, GRAFT_CALLER);
}

GRAFT_STAND_IN(int, posix_memalign, (void** block, std::size_t alignment, std::size_t size)) {
  *block = allocate(size, alignment, GRAFT_CALLER);
  return *block != nullptr ? 0 : ENOMEM;
}

GRAFT_STAND_IN(void*, realloc, (void* block, std::size_t size)) {
  if (block != nullptr && !is_in_heap(block)) return libc_realloc(block, size);
  void* moved = allocate(size, usual_alignment, GRAFT_CALLER);
  if (block != nullptr && moved != nullptr) {
    std::memcpy(moved, block, std::min(size, size_of(block)));
    release(block, GRAFT_CALLER);
  }
  return moved;
}

GRAFT_STAND_IN(void, free, (void* block)) { release(block, GRAFT_CALLER); }

// oneTBB's queue keeps its roots there, and they are part of the reclaimer's state.
GRAFT_DEFINE_SYMBOL("_ZN3tbb6detail2r122cache_aligned_allocateEm", void*, cache_aligned_allocate,
                    (std::size_t size)) {
  constexpr std::size_t two_cache_lines = 128;
  return allocate(size, two_cache_lines, GRAFT_CALLER);
}

GRAFT_DEFINE_SYMBOL("_ZN3tbb6detail2r124cache_aligned_deallocateEPv", void,
                    cache_aligned_deallocate, (void* block)) {
  release(block, GRAFT_CALLER);
}

}  // namespace graft::model

// These outrank the inline ones in Relacy's headers, whose heap knows nothing of the snapshot.
void* operator new(std::size_t size) {
  void* block = graft::model::allocate(size, graft::model::usual_alignment, GRAFT_CALLER);
  if (block == nullptr) throw std::bad_alloc{};
  return block;
}
void* operator new[](std::size_t size) { return operator new(size); }
void operator delete(void* block) noexcept { graft::model::release(block, GRAFT_CALLER); }
void operator delete[](void* block) noexcept { operator delete(block); }
