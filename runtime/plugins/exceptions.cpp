// The exceptions of unloadable plugins. One can outlive every scope, and its type information,
// what() and destructor are in the plugin.
//
// Each is given `destroy_counted` as its destructor, and a slot here holds its own. The thrower
// claims a slot in the bucket of the exception's address, and whoever destroys the exception
// vacates it. Slots are never unlinked or freed, so neither takes a lock or needs a guard.
#include <array>
#include <cstdint>
#include <new>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/plugin_abi.hpp>

namespace graft::detail {
namespace {

using concurrent::Atomic;

struct Slot {
  Atomic<void*> exception{nullptr};  // The slot's own address while it is being filled.
  ExceptionDestructor destructor = nullptr;
  CodeUses* code = nullptr;
  Atomic<Slot*> next{nullptr};
};

constexpr std::size_t bucket_count = 4093;  // A prime, since the addresses are aligned.
constinit std::array<Slot, bucket_count> buckets;

Slot* bucket_of(void* exception) noexcept {
  return &buckets[reinterpret_cast<std::uintptr_t>(exception) % bucket_count];
}

/// Adds one at the end of a bucket. Null when out of memory.
Slot* next_or_new(Slot& slot) noexcept {
  // Both acquires pair with the release here: the slot is initialised.
  Slot* next = slot.next.load(std::memory_order_acquire);
  if (next != nullptr) return next;
  auto* fresh = new (std::nothrow) Slot;
  if (fresh == nullptr || slot.next.compare_exchange_strong(next, fresh, std::memory_order_acq_rel,
                                                            std::memory_order_acquire)) {
    return fresh;
  }
  delete fresh;
  return next;
}

Slot* claim(void* exception) noexcept {
  for (Slot* slot = bucket_of(exception); slot != nullptr; slot = next_or_new(*slot)) {
    void* vacant = nullptr;
    // Acquire pairs with the release in `vacate`: the last user has read the fields.
    if (slot->exception.load(std::memory_order_relaxed) == nullptr &&
        slot->exception.compare_exchange_strong(vacant, slot, std::memory_order_acquire,
                                                std::memory_order_relaxed)) {
      return slot;
    }
  }
  return nullptr;
}

Slot* find(void* exception) noexcept {
  Slot* slot = bucket_of(exception);
  // The acquires pair with count_exception and next_or_new: the slot's fields are written.
  while (slot != nullptr && slot->exception.load(std::memory_order_acquire) != exception) {
    slot = slot->next.load(std::memory_order_acquire);
  }
  return slot;
}

void vacate(Slot& slot) noexcept {
  CodeUses* code = slot.code;
  slot.exception.store(nullptr, std::memory_order_release);
  code->drop();
}

void destroy_counted(void* exception) {
  Slot& slot = *find(exception);
  if (slot.destructor != nullptr) slot.destructor(exception);
  vacate(slot);
}

}  // namespace

ExceptionDestructor count_exception(void* exception, ExceptionDestructor destructor,
                                    CodeUses* code) noexcept {
  // A static or thread_local destructor can run when the count has ended.
  if (code == nullptr || !code->try_add()) return destructor;
  Slot* slot = claim(exception);
  if (slot == nullptr) return destructor;  // Never dropped, so the plugin stays, which is safe.
  slot->destructor = destructor;
  slot->code = code;
  slot->exception.store(exception, std::memory_order_release);
  return &destroy_counted;
}

void uncount_exception(void* exception) noexcept {
  if (Slot* slot = find(exception)) vacate(*slot);
}

}  // namespace graft::detail
