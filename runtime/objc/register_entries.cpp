#include "runtime/objc/register_entries.hpp"

#include <algorithm>
#include <span>

#include <graft/detail/plugin_abi.hpp>

#include "runtime/objc/thunk.hpp"

#ifdef __x86_64__

// NOLINTNEXTLINE(modernize-macro-to-enum): the assembler reads it.
#define GRAFT_STOCK_SIZE 2048

// An entry point has no C++ type, as libffi's have none. It passes its owner as a sixth integer.
// clang-format off
__asm__(
".set STOCK_SIZE, " GRAFT_TEXT(GRAFT_STOCK_SIZE) "\n"
R"(
.pushsection .text
.globl graft_objc_stock
.hidden graft_objc_stock
.type graft_objc_stock, @function
.p2align 4
graft_objc_stock:
.set stock_index, 0
.rept STOCK_SIZE
  mov graft_objc_stock_owners + 8 * stock_index(%rip), %r9
  jmp graft_objc_enter_thunk
  .p2align 4
  .set stock_index, stock_index + 1
.endr
.size graft_objc_stock, . - graft_objc_stock
.popsection
)");
// clang-format on

namespace graft::objc {

extern "C" {
extern std::byte graft_objc_stock[GRAFT_STOCK_SIZE][16];

// Each is written before its entry point is known to any other thread.
[[gnu::used]] constinit const Thunk* graft_objc_stock_owners[GRAFT_STOCK_SIZE]{};

[[gnu::used]] Registers::Result graft_objc_enter_thunk(id self, SEL selector, std::uintptr_t w0,
                                                       std::uintptr_t w1, std::uintptr_t w2,
                                                       const Thunk* owner, double r0, double r1,
                                                       double r2, double r3) {
  Registers rest{{w0, w1, w2}, {r0, r1, r2, r3}};
  owner->enter(self, selector, rest);
  return rest.result;
}
}

namespace {

constinit Atomic<std::size_t> stock_taken{0};

bool is_real(const ffi_type* type) noexcept {
  return type == &ffi_type_float || type == &ffi_type_double;
}

bool takes_one_register(const ffi_type* type) noexcept {
  return type->type != FFI_TYPE_STRUCT && type->size <= sizeof(std::uintptr_t);
}

/// A narrower integer has to be extended, and its sender may have another sign for it.
bool passes_as_it_is(const ffi_type* type) noexcept {
  return takes_one_register(type) && type->size >= sizeof(int);
}

bool fits_registers(const ffi_cif& signature) noexcept {
  const auto rest = std::span{signature.arg_types, signature.nargs}.subspan(2);
  const auto reals = static_cast<std::size_t>(std::ranges::count_if(rest, is_real));
  return takes_one_register(signature.rtype) && std::ranges::all_of(rest, passes_as_it_is) &&
         reals <= Registers{}.reals.size() && rest.size() - reals <= Registers{}.words.size();
}

}  // namespace

void* take_register_entry(const Thunk& thunk, const ffi_cif& signature) noexcept {
  if (!fits_registers(signature)) return nullptr;
  const std::size_t index = stock_taken.fetch_add(1, std::memory_order_relaxed);
  if (index >= GRAFT_STOCK_SIZE) return nullptr;
  graft_objc_stock_owners[index] = &thunk;
  return static_cast<void*>(graft_objc_stock[index]);
}

}  // namespace graft::objc

#else

void* graft::objc::take_register_entry(const Thunk& /*thunk*/,
                                       const ffi_cif& /*signature*/) noexcept {
  return nullptr;
}

#endif
