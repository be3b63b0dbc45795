// The lifetime of a method that is a coroutine.
//
// A coroutine's frame outlives the send and its scope. `send` wraps a returned generator or task in
// a coroutine of the same type, which owns a MethodLifetime. A method that returns any other
// coroutine type takes the MethodLifetime itself, by value:
//
//   .method(notify, [log](graft::MethodLifetime, Cart& self) -> FireAndForget { ... })
#pragma once

#include <utility>

#include <graft/export.hpp>

namespace graft {
namespace detail {
class CoroutineCall;
}

/// Specialise this as false, next to the definition of `T`, if a `T` that only awaits or iterates
/// another `T` is not equivalent to it. One example is a task that its caller resumes step by step.
template <class T>
inline constexpr bool enable_coroutine_wrapper = true;

/// Shares ownership of one call of a coroutine method: its captures and code, `self`, the by-value
/// arguments, and the methods that `next` reaches. It does not block reclamation of anything else.
/// Copies may be used and destroyed on any thread, inside or outside a scope.
class GRAFT_API MethodLifetime {
 public:
  MethodLifetime() noexcept = default;
  /// Adopts the initial reference to `call`.
  explicit MethodLifetime(detail::CoroutineCall* call) noexcept : call_(call) {}
  MethodLifetime(const MethodLifetime& other) noexcept;
  MethodLifetime(MethodLifetime&& other) noexcept : call_(std::exchange(other.call_, nullptr)) {}
  MethodLifetime& operator=(MethodLifetime other) noexcept {
    std::swap(call_, other.call_);
    return *this;
  }
  ~MethodLifetime();

 private:
  template <class>
  friend class Next;

  detail::CoroutineCall* call_ = nullptr;
};

}  // namespace graft
