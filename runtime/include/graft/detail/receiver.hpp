// Whatever can be sent to.
#pragma once

#include <type_traits>
#include <utility>

#include <graft/export.hpp>
#include <graft/object.hpp>
#include <graft/ref.hpp>
#include <graft/selector.hpp>

namespace graft::detail {

/// A Ref<T>, a T*, a T& or nullptr, where T is not const.
class MutableReceiver {
 public:
  MutableReceiver(Object* object) noexcept : object_(object) {}
  MutableReceiver(Object& object) noexcept : object_(&object) {}
  MutableReceiver(Object&& object) noexcept : object_(&object) {}
  template <class T>
    requires(!std::is_const_v<T>)
  MutableReceiver(const Ref<T>& object) noexcept : object_(object.get()) {}

  [[nodiscard]] Object* get() const noexcept { return object_; }

 private:
  Object* object_;
};

/// Any receiver, for functions that check constness at run time or do not call a method.
class Receiver {
 public:
  template <class T>
    requires std::is_convertible_v<T, MutableReceiver>
  Receiver(T&& object) noexcept
      : object_(MutableReceiver{std::forward<T>(object)}.get()), is_const_(false) {}
  Receiver(const Object* object) noexcept : object_(remove_const(object)), is_const_(true) {}
  Receiver(const Object& object) noexcept : Receiver(&object) {}
  template <class T>
  Receiver(const Ref<const T>& object) noexcept : Receiver(object.get()) {}

  [[nodiscard]] Object* get() const noexcept { return object_; }
  [[nodiscard]] bool is_const() const noexcept { return is_const_; }

 private:
  Object* object_;
  bool is_const_;
};

/// A Ref<const T>, a const T* or a const T&.
template <class T>
concept ConstReceiver =
    std::is_convertible_v<T, Receiver> && !std::is_convertible_v<T, MutableReceiver>;

/// Throws `signature_mismatch` if the const `receiver` would forward `selector` through a method
/// that takes a non-const `self`.
GRAFT_API void require_const_forwarding(const Object* receiver, const AnySelector& selector);

}  // namespace graft::detail
