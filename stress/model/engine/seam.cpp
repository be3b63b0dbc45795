// The far side of the seam in graft/concurrent/atomic.hpp.
//
// With -fsanitize=thread, clang turns each atomic operation, fence and plain access into a call of
// one of these functions. ThreadSanitizer's runtime defines them in any other program.
#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>

#include "stress/model/engine/shadow.hpp"
#include "stress/model/engine/stand_in.hpp"
#include "stress/model/engine/trace.hpp"

namespace graft::model {
namespace {

using Order = std::memory_order;  // The compiler passes the same numbers.

template <class Combine>
Value combined(Value old, Value operand) {
  return Combine{}(old, operand);
}

Value replaced(Value /*old*/, Value operand) { return operand; }

void* copy(void* to, const void* from, std::size_t size, const void* caller) {
  touch(Access::read, from, size, caller);
  touch(Access::write, to, size, caller);
  return std::memmove(to, from, size);
}

}  // namespace

#define GRAFT_HOOK(result, name, parameters) \
  GRAFT_DEFINE_SYMBOL("__tsan_" #name, result, on_##name, parameters)

#define GRAFT_ACCESS_HOOK(name, access, size) \
  GRAFT_HOOK(void, name, (const void* address)) { touch(access, address, size, GRAFT_CALLER); }

#define GRAFT_ACCESS_HOOKS(size)                              \
  GRAFT_ACCESS_HOOK(read##size, Access::read, size)           \
  GRAFT_ACCESS_HOOK(write##size, Access::write, size)         \
  GRAFT_ACCESS_HOOK(unaligned_read##size, Access::read, size) \
  GRAFT_ACCESS_HOOK(unaligned_write##size, Access::write, size)

GRAFT_ACCESS_HOOKS(1)
GRAFT_ACCESS_HOOKS(2)
GRAFT_ACCESS_HOOKS(4)
GRAFT_ACCESS_HOOKS(8)
GRAFT_ACCESS_HOOKS(16)
GRAFT_ACCESS_HOOK(vptr_read, Access::read, sizeof(void*))
GRAFT_ACCESS_HOOK(vptr_update, Access::write, sizeof(void*))

#define GRAFT_MODIFY_HOOK(T, name, combine)                                                     \
  GRAFT_HOOK(T, name, (void* address, T operand, Order order)) {                                \
    return static_cast<T>(modify({address, sizeof(T), GRAFT_CALLER}, combine, operand, order)); \
  }

#define GRAFT_ATOMIC_HOOKS(T, prefix)                                                             \
  GRAFT_HOOK(T, prefix##_load, (void* address, Order order)) {                                    \
    return static_cast<T>(load({address, sizeof(T), GRAFT_CALLER}, order));                       \
  }                                                                                               \
  GRAFT_HOOK(void, prefix##_store, (void* address, T value, Order order)) {                       \
    store({address, sizeof(T), GRAFT_CALLER}, value, order);                                      \
  }                                                                                               \
  GRAFT_HOOK(T, prefix##_compare_exchange_val,                                                    \
             (void* address, T expected, T desired, Order success, Order failure)) {              \
    return static_cast<T>(compare_exchange({address, sizeof(T), GRAFT_CALLER}, expected, desired, \
                                           success, failure));                                    \
  }                                                                                               \
  GRAFT_MODIFY_HOOK(T, prefix##_exchange, replaced)                                               \
  GRAFT_MODIFY_HOOK(T, prefix##_fetch_add, combined<std::plus<>>)                                 \
  GRAFT_MODIFY_HOOK(T, prefix##_fetch_sub, combined<std::minus<>>)                                \
  GRAFT_MODIFY_HOOK(T, prefix##_fetch_and, combined<std::bit_and<>>)                              \
  GRAFT_MODIFY_HOOK(T, prefix##_fetch_or, combined<std::bit_or<>>)                                \
  GRAFT_MODIFY_HOOK(T, prefix##_fetch_xor, combined<std::bit_xor<>>)

GRAFT_ATOMIC_HOOKS(std::uint8_t, atomic8)
GRAFT_ATOMIC_HOOKS(std::uint16_t, atomic16)
GRAFT_ATOMIC_HOOKS(std::uint32_t, atomic32)
GRAFT_ATOMIC_HOOKS(std::uint64_t, atomic64)

GRAFT_HOOK(void, atomic_thread_fence, (Order order)) { thread_fence(order, GRAFT_CALLER); }

GRAFT_HOOK(void, atomic_signal_fence, (Order order)) {
  if (order == Order::seq_cst) light_fence(GRAFT_CALLER);
}

GRAFT_HOOK(void*, memcpy, (void* to, const void* from, std::size_t size)) {
  return copy(to, from, size, GRAFT_CALLER);
}

GRAFT_HOOK(void*, memmove, (void* to, const void* from, std::size_t size)) {
  return copy(to, from, size, GRAFT_CALLER);
}

GRAFT_HOOK(void*, memset, (void* to, int byte, std::size_t size)) {
  touch(Access::write, to, size, GRAFT_CALLER);
  return std::memset(to, byte, size);
}

GRAFT_HOOK(void, func_entry, (const void* caller)) { enter_function(caller); }
GRAFT_HOOK(void, func_exit, ()) { leave_function(); }
GRAFT_HOOK(void, init, ()) {}

}  // namespace graft::model
