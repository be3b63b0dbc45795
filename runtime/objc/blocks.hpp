// Blocks, as clang's Block Implementation Specification lays them out. One on the heap is an
// ordinary instance, so it is counted, autoreleased and weakly referenced as any other.
#pragma once

#include "runtime/objc/records.hpp"

namespace graft::objc {

struct Block : objc_object {
  static constexpr std::uint32_t has_helpers = 1U << 25U;
  static constexpr std::uint32_t has_indirect_result = 1U << 29U;  // BLOCK_HAS_STRET.
  static constexpr std::uint32_t has_signature = 1U << 30U;

  /// Without helpers, the signature is where they would start.
  struct Descriptor {
    unsigned long reserved;
    unsigned long size;
    void (*copy)(Block* fresh, const Block* source);
    void (*dispose)(Block* block);
  };

  std::uint32_t flags;
  std::uint32_t reserved;
  void (*invoke)();
  const Descriptor* descriptor;
};

/// The -dealloc of a block.
void free_heap_block(id block);

}  // namespace graft::objc
