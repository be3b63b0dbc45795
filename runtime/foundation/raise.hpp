// How the C++ parts raise an NSException, and hold an object.
#pragma once

#include <fmt/format.h>
#include <objc/objc-arc.h>

#include <cstdint>
#include <memory>
#include <string_view>

namespace graft::foundation {

using ::Class;  // And not graft::Class.

enum class Fault : std::uint8_t { range, invalid_argument, inconsistency, conversion };

/// It is defined with NSException.
[[noreturn]] void raise_with(Fault fault, std::string_view reason);

template <class... Args>
[[noreturn, gnu::noinline]] void raise(Fault fault, fmt::format_string<Args...> reason,
                                       Args&&... args) {
  raise_with(fault, fmt::format(reason, std::forward<Args>(args)...));
}

/// Raises if `argument` is nil or null.
template <class Pointer>
Pointer required(Pointer argument, std::string_view what) {
  if (argument == nullptr) raise(Fault::invalid_argument, "the {} is nil or null", what);
  return argument;
}

struct Release {
  using pointer = id;
  void operator()(id object) const noexcept { objc_release(object); }
};

/// One reference.
using Owned = std::unique_ptr<void, Release>;

inline id autoreleased(Owned object) { return objc_autorelease(object.release()); }

}  // namespace graft::foundation
