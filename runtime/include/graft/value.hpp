// Sending by name, with values whose types are checked at run time: for routers and consoles.
//
//   graft::send_by_name(cart, "add:", {250});
//   long cents = graft::send_by_name(cart, "total").as<std::int64_t>();
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <variant>

#include <graft/detail/receiver.hpp>
#include <graft/detail/type_tag.hpp>
#include <graft/export.hpp>
#include <graft/ref.hpp>

namespace graft {

/// An argument or a result. Unless it borrows, it points into no plugin and may be kept for ever.
class GRAFT_API Value {
 public:
  /// Something of the caller's, of any type, that is passed without a copy.
  struct Borrowed {
    std::uintptr_t address;
    const std::type_info* pointer_type;
    bool is_const;
    bool is_movable;
  };

  /// std::uint64_t only holds what std::int64_t cannot.
  using Variant = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double,
                               std::string, Ref<Object>, Borrowed, Ref<const Object>>;

  /// Nothing: the result of a void method, or a nil argument.
  Value() noexcept;
  Value(std::nullptr_t /*nil*/) noexcept : Value() {}
  Value(std::string_view text);
  Value(const std::string& text) : Value(std::string_view{text}) {}
  Value(const char* text);
  Value(Ref<Object> object) noexcept;
  Value(Ref<const Object> object) noexcept;
  template <class T>
  Value(Ref<T> object) noexcept
      : Value(
            Ref<std::conditional_t<std::is_const_v<T>, const Object, Object>>{std::move(object)}) {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number) noexcept : held_(widened(number)) {}

  /// For a parameter of exactly that type. One that takes it by value needs `borrow(std::move(x))`,
  /// unless it is trivially copyable. The Value must not outlive what it borrows.
  template <class T>
  static Value borrow(T&& thing) noexcept {
    return Value(Borrowed{detail::address_of(thing), &detail::type_tag<T>(),
                          std::is_const_v<std::remove_reference_t<T>>,
                          !std::is_lvalue_reference_v<T>});
  }

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(Value other) noexcept;
  ~Value();

  [[nodiscard]] const Variant& variant() const noexcept { return held_; }

  /// T is one of the variant's types. Throws `signature_mismatch` if the value is another.
  template <class T>
  [[nodiscard]] const T& as() const& {
    const T* held = std::get_if<T>(&held_);
    if (held == nullptr) throw_not_a(typeid(T));
    return *held;
  }
  template <class T>
  [[nodiscard]] T as() && {
    return as<T>();
  }

  /// For a console: `nothing`, `true`, `42`, `"quoted text"`, `an instance of Cart`.
  [[nodiscard]] std::string describe() const;

 private:
  explicit Value(Borrowed thing) noexcept : held_(thing) {}

  template <class Number>
  static Variant widened(Number number) noexcept {
    if constexpr (std::is_same_v<Number, bool>) {
      return number;
    } else if constexpr (std::is_floating_point_v<Number>) {
      return static_cast<double>(number);
    } else {
      const auto with_sign = static_cast<std::int64_t>(+number);
      return std::is_signed_v<Number> || with_sign >= 0
                 ? Variant{with_sign}
                 : Variant{static_cast<std::uint64_t>(number)};
    }
  }

  [[noreturn]] void throw_not_a(const std::type_info& wanted) const;

  Variant held_;
};

/// As `send`, to the method with that name, whatever its signature.
///
/// Integers go to any integer, enumeration or floating-point parameter that holds them exactly;
/// doubles to floating-point ones; text to std::string, std::string_view and const char*; objects
/// to a Ref, pointer or reference of a type that they fit; and borrowed things to their own type. A
/// result must be void, a number, text or an object. Anything else throws `signature_mismatch`
/// before the method runs. So does a const receiver if the method's selector is not const. A const
/// object is held as a Ref<const Object>, and converts only to a const parameter.
///
/// It follows the nil receiver and forwarding. An invocation then has the signature
/// `Value(std::span<const Value>)`, const for a const receiver, and is sent on by name. A name that
/// no selector has is an `unknown_selector` at once and is not interned, so it may come from a
/// client.
GRAFT_API Value send_by_name(detail::Receiver receiver, std::string_view name,
                             std::span<const Value> arguments);

inline Value send_by_name(detail::Receiver receiver, std::string_view name,
                          std::initializer_list<Value> arguments = {}) {
  return send_by_name(receiver, name, std::span{arguments.begin(), arguments.size()});
}

}  // namespace graft
