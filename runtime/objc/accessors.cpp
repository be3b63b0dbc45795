// What synthesised property accessors, and for-in loops, call.
#include <objc/objc-arc.h>

#include <memory>
#include <mutex>

#include "concurrent/process/fork.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/counting.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/registry/log_deferral.hpp"

namespace graft::objc {
namespace {

/// Locks that variables share by address. An override of -retain, or a C++ copy, runs under one.
class Stripes {
 public:
  using Mutex = core::LogDeferringMutex<std::recursive_mutex>;

  [[nodiscard]] std::unique_lock<Mutex> lock(const void* variable, bool is_atomic = true) {
    if (!is_atomic) return {};
    const auto address = reinterpret_cast<std::uintptr_t>(variable);
    return std::unique_lock{stripes_[(address >> 4U ^ address >> 10U) % stripes_.size()].mutex};
  }

 private:
  struct alignas(64) Stripe {
    Mutex mutex;
  };
  std::array<Stripe, 64> stripes_;
};

constinit Stripes plain_stripes;
constinit Stripes cpp_stripes;  // Apart, since a copy may use an atomic property of the other kind.

// The threads that held some are not in the child, and unrelated variables share them.
[[gnu::constructor(101)]] void free_stripes_after_fork() {
  const auto in_child = [] {
    std::construct_at(&plain_stripes);
    std::construct_at(&cpp_stripes);
  };
  concurrent::register_fork_handlers(concurrent::ForkStage::objc_property_locks,
                                     {.child = in_child});
}

constinit Atomic<void (*)(id)> mutation_handler{nullptr};

id* variable_at(id self, std::ptrdiff_t offset) noexcept {
  return reinterpret_cast<id*>(reinterpret_cast<std::byte*>(self) + offset);
}

void set_property(id self, std::ptrdiff_t offset, id value, bool is_atomic, bool copies) {
  id* variable = variable_at(self, offset);
  value = copies ? copy_of(value) : objc_retain(value);
  {
    const auto lock = plain_stripes.lock(static_cast<void*>(variable), is_atomic);
    std::swap(*variable, value);
  }
  objc_release(value);
}

id retain_atomically(id* variable) {
  const auto lock = plain_stripes.lock(static_cast<void*>(variable));
  return objc_retain(*variable);
}

}  // namespace
}  // namespace graft::objc

using namespace graft::objc;

// NOLINTBEGIN(readability-identifier-naming): clang names these.
extern "C" {

GRAFT_API id objc_getProperty(id self, SEL /*getter*/, ptrdiff_t offset, BOOL is_atomic) {
  id* variable = variable_at(self, offset);
  return is_atomic != NO
             ? autorelease_result(retain_atomically(variable), __builtin_return_address(0))
             : *variable;
}

GRAFT_API void objc_setProperty(id self, SEL /*setter*/, ptrdiff_t offset, id value, BOOL is_atomic,
                                BOOL copies) {
  set_property(self, offset, value, is_atomic != NO, copies != NO);
}

GRAFT_API void objc_setProperty_atomic(id self, SEL /*setter*/, id value, ptrdiff_t offset) {
  set_property(self, offset, value, true, false);
}

GRAFT_API void objc_setProperty_atomic_copy(id self, SEL /*setter*/, id value, ptrdiff_t offset) {
  set_property(self, offset, value, true, true);
}

GRAFT_API void objc_setProperty_nonatomic(id self, SEL /*setter*/, id value, ptrdiff_t offset) {
  set_property(self, offset, value, false, false);
}

GRAFT_API void objc_setProperty_nonatomic_copy(id self, SEL /*setter*/, id value,
                                               ptrdiff_t offset) {
  set_property(self, offset, value, false, true);
}

GRAFT_API void objc_getPropertyStruct(void* result, const void* variable, ptrdiff_t size,
                                      BOOL is_atomic, BOOL /*has_objects*/) {
  const auto lock = plain_stripes.lock(variable, is_atomic != NO);
  std::memcpy(result, variable, static_cast<size_t>(size));
}

GRAFT_API void objc_setPropertyStruct(void* variable, const void* value, ptrdiff_t size,
                                      BOOL is_atomic, BOOL /*has_objects*/) {
  const auto lock = plain_stripes.lock(variable, is_atomic != NO);
  std::memmove(variable, value, static_cast<size_t>(size));
}

GRAFT_CALLS_BY_ABI GRAFT_API void objc_getCppObjectAtomic(void* result, const void* variable,
                                                          void (*construct)(void*, const void*)) {
  const auto lock = cpp_stripes.lock(variable);
  construct(result, variable);
}

GRAFT_CALLS_BY_ABI GRAFT_API void objc_setCppObjectAtomic(void* variable, const void* value,
                                                          void (*assign)(void*, const void*)) {
  const auto lock = cpp_stripes.lock(variable);
  assign(variable, value);
}
}
// NOLINTEND(readability-identifier-naming)

void objc_setEnumerationMutationHandler(void (*handler)(id)) {
  mutation_handler.store(handler, std::memory_order_release);  // Pairs with the acquire below.
}

void objc_enumerationMutation(id collection) {
  const auto handler = mutation_handler.load(std::memory_order_acquire);
  if (handler == nullptr) {
    refuse(graft::ErrorCode::invalid_argument,
           "a {} was changed while it was being enumerated; loop over a copy",
           object_getClassName(collection));
  }
  handler(collection);
}
