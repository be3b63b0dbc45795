// A fixed stock of entry points for thunks that only pass a call on, and whose values all travel in
// registers, as most do. They are quicker than libffi's, since they need not know the types.
#pragma once

#include <ffi.h>

#include <array>
#include <cstdint>

#include "runtime/objc/records.hpp"

namespace graft::objc {

class Thunk;

/// The registers that one call may have used, but for those of its first two arguments.
struct Registers {
  /// On x86-64 it comes back in both of the registers that a scalar result may be in.
  struct Result {
    std::uintptr_t word;
    double real;
  };

  /// The call is variadic, in case the function is.
  GRAFT_CALLS_BY_ABI void pass_to(void (*function)(), const void* first, const void* second) {
    result = reinterpret_cast<Result (*)(const void*, ...)>(function)(
        first, second, words[0], words[1], words[2], reals[0], reals[1], reals[2], reals[3]);
  }

  std::array<std::uintptr_t, 3> words;
  std::array<double, 4> reals;
  Result result{};
};

/// A function that calls `thunk.enter`. Null if the signature does not fit, or none is left.
void* take_register_entry(const Thunk& thunk, const ffi_cif& signature) noexcept;

}  // namespace graft::objc
