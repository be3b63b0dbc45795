#include "runtime/objc/blocks.hpp"

#include <Block.h>
#include <objc/objc-arc.h>

#include <graft/concurrent/allocator.hpp>

#include "runtime/objc/builtins.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/encoding.hpp"
#include "runtime/objc/tables.hpp"
#include "runtime/registry/log_deferral.hpp"
#include "runtime/support/brief_wait.hpp"

namespace graft::objc {
namespace {

/// A __block variable. On the heap it follows its count.
struct SharedVariable {
  static constexpr std::uint32_t on_heap = 1U << 24U;
  static constexpr std::uint32_t locked = 1;

  struct alignas(concurrent::default_alignment) Count {
    Atomic<std::size_t> owners;
  };
  Count& count() noexcept { return *(reinterpret_cast<Count*>(this) - 1); }

  [[nodiscard]] bool has(std::uint32_t flag) const noexcept {
    return (flags.load(std::memory_order_relaxed) & flag) != 0;
  }

  void* unused;
  SharedVariable* present;  // Itself, or its copy on the heap.
  Atomic<std::uint32_t> flags;
  std::uint32_t size;
};

struct SharedVariableWithHelpers : SharedVariable {
  void (*move)(SharedVariable* fresh, SharedVariable* source);
  void (*dispose)(SharedVariable* variable);
};

SharedVariableWithHelpers* helpers_of(SharedVariable& variable) noexcept {
  return variable.has(Block::has_helpers) ? static_cast<SharedVariableWithHelpers*>(&variable)
                                          : nullptr;
}

/// Threads may copy one stack block at once, and only one may move its variable. The lock is
/// recursive, since the variable may hold a block that refers to it.
class VariableLock {
 public:
  explicit VariableLock(SharedVariable& on_stack) noexcept {
    for (const VariableLock* other = outer_; other != nullptr; other = other->outer_) {
      if (other->held_ == &on_stack) return;
    }
    // Acquire pairs with the release below: the copy is complete.
    core::wait_until([&] {
      return (on_stack.flags.fetch_or(SharedVariable::locked, std::memory_order_acquire) &
              SharedVariable::locked) == 0;
    });
    held_ = &on_stack;
    innermost = this;
  }
  VariableLock(const VariableLock&) = delete;
  VariableLock& operator=(const VariableLock&) = delete;
  ~VariableLock() {
    if (held_ == nullptr) return;
    innermost = outer_;
    held_->flags.store(held_->flags.load(std::memory_order_relaxed) & ~SharedVariable::locked,
                       std::memory_order_release);
  }

 private:
  static inline GRAFT_FAST_TLS const VariableLock* innermost = nullptr;

  core::LogDeferral log_deferral_;  // The variable's copy constructor runs under the lock.
  const VariableLock* outer_ = innermost;
  SharedVariable* held_ = nullptr;
};

SharedVariable* add_owner(SharedVariable& on_heap) noexcept {
  on_heap.count().owners.fetch_add(1, std::memory_order_relaxed);
  return &on_heap;
}

SharedVariable* share(SharedVariable& original) {
  if (original.has(SharedVariable::on_heap)) return add_owner(original);
  const VariableLock lock{original};
  if (original.present != &original) return add_owner(*original.present);

  using Count = SharedVariable::Count;
  // Its owners are the block that is being copied, and the function that declared it.
  auto* count = new (concurrent::allocate(sizeof(Count) + original.size)) Count{2};
  const std::uint32_t flags =
      original.flags.load(std::memory_order_relaxed) | SharedVariable::on_heap;
  auto* copy = new (count + 1) SharedVariable{nullptr, nullptr, flags, original.size};
  std::memcpy(static_cast<void*>(copy + 1), &original + 1, original.size - sizeof(SharedVariable));
  copy->present = original.present = copy;
  try {
    if (const auto* helpers = helpers_of(original)) helpers->move(copy, &original);
  } catch (...) {
    original.present = &original;
    concurrent::allocator().free(count);
    throw;
  }
  return copy;
}

void let_go(const SharedVariable& original) {
  SharedVariable& present = *original.present;
  // Acquire-release among the owners: their uses come before the free.
  if (!present.has(SharedVariable::on_heap) ||
      present.count().owners.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  if (const auto* helpers = helpers_of(present)) helpers->dispose(&present);
  concurrent::allocator().free(&present.count());
}

enum class Capture : std::uint8_t { object = 3, block = 7, variable = 8 };

/// What is inside a __block variable gets another bit, and is not owned.
Capture capture_of(int flags) noexcept {
  constexpr unsigned weak = 16;
  return static_cast<Capture>(static_cast<unsigned>(flags) & ~weak);
}

}  // namespace

void free_heap_block(id block) {
  auto* dead = static_cast<Block*>(block);
  if ((dead->flags & Block::has_helpers) != 0) dead->descriptor->dispose(dead);
  object_dispose(block);
}

}  // namespace graft::objc

using namespace graft::objc;

void* _Block_copy(const void* block) {
  auto* source = static_cast<Block*>(const_cast<void*>(block));
  if (source == nullptr || is_tagged(source) || source->isa != &_NSConcreteStackBlock)
    return objc_retain(source);
  const size_t size = source->descriptor->size;
  auto* copy = static_cast<Block*>(
      class_createInstance(&_NSConcreteMallocBlock, size - sizeof(objc_object)));
  std::memcpy(copy, source, size);
  copy->isa = &_NSConcreteMallocBlock;
  try {
    if ((source->flags & Block::has_helpers) != 0) source->descriptor->copy(copy, source);
  } catch (...) {
    object_dispose(copy);
    throw;
  }
  return copy;
}

void _Block_release(const void* block) { objc_release(static_cast<id>(const_cast<void*>(block))); }

const char* _Block_signature(const void* block) {
  const auto* self = static_cast<const Block*>(block);
  if (self == nullptr || (self->flags & Block::has_signature) == 0) return nullptr;
  const auto* words = reinterpret_cast<const char* const*>(self->descriptor);
  return words[(self->flags & Block::has_helpers) != 0 ? 4 : 2];
}

char* block_copyIMPTypeEncoding_np(const void* block) {
  const std::vector<EncodedType> types = method_types(_Block_signature(block));
  if (types.size() < 3 || types[2].code != '@' || types.back().code == '\0') return nullptr;
  std::string text = std::string{types[0].text} + "@:";
  for (size_t index = 3; index < types.size(); ++index) text += types[index].text;
  return copy_text(text);
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): clang names these.
extern "C" GRAFT_API void _Block_object_assign(void** field, void* captured, int flags) {
  switch (capture_of(flags)) {
    case Capture::object:
      *field = objc_retain(static_cast<id>(captured));
      return;
    case Capture::block:
      *field = _Block_copy(captured);
      return;
    case Capture::variable:
      *field = share(*static_cast<SharedVariable*>(captured));
      return;
  }
  *field = captured;
}

extern "C" GRAFT_API void _Block_object_dispose(void* captured, int flags) {
  const Capture capture = capture_of(flags);
  if (capture == Capture::object || capture == Capture::block)
    objc_release(static_cast<id>(captured));
  if (capture == Capture::variable) let_go(*static_cast<SharedVariable*>(captured));
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
