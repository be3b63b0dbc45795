// Calling a method with Values. Each signature that a patch binds brings one of these invokers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <graft/detail/cache_layout.hpp>
#include <graft/detail/state_type.hpp>
#include <graft/detail/type_tag.hpp>
#include <graft/export.hpp>
#include <graft/value.hpp>

namespace graft::detail {

/// The arguments of one send by name. Each accessor throws `signature_mismatch` for a misfit.
class GRAFT_API ValueCall {
 public:
  ValueCall(const ClassNode& receiver, const SelectorKey& selector,
            std::span<const Value> values) noexcept
      : receiver_(&receiver), selector_(&selector), values_(values) {}

  void require_count(std::size_t count) const;
  [[nodiscard]] bool flag(std::size_t index) const;
  [[nodiscard]] std::uint64_t integer(std::size_t index, std::int64_t lowest,
                                      std::uint64_t highest) const;
  [[nodiscard]] long double real(std::size_t index, int digits, long double highest) const;
  [[nodiscard]] const std::string& text(std::size_t index) const;

  /// `state` is null for a parameter that takes a class.
  [[nodiscard]] Object* object(std::size_t index, const StateType* state, bool may_be_nil,
                               bool may_be_const) const;
  [[nodiscard]] std::uintptr_t borrowed(std::size_t index, const std::type_info& tag,
                                        bool is_changed, bool is_moved) const;
  [[noreturn]] void refuse_result() const;

 private:
  [[noreturn]] void refuse(std::size_t index, std::string_view wanted) const;

  const ClassNode* receiver_;
  const SelectorKey* selector_;
  std::span<const Value> values_;
};

using Invoker = Value (*)(const ValueCall&, Target, Object*);

template <class T>
concept StateLike = std::is_convertible_v<T*, const Object*> && !std::is_polymorphic_v<T>;

template <class T>
concept TextLike = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view> ||
                   std::is_same_v<T, const char*>;

template <class T>
concept NumberLike =
    (std::is_floating_point_v<T> ||
     ((std::is_integral_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::uint64_t)));

/// What a Ref or a pointer points to, or void.
template <class T>
struct Pointee : std::type_identity<void> {};
template <class T>
struct Pointee<T*> : std::type_identity<T> {};
template <class T>
struct Pointee<Ref<T>> : std::type_identity<T> {};

template <class T>
T* object_argument(const ValueCall& call, std::size_t index, bool may_be_nil) {
  using State = std::remove_const_t<T>;
  if constexpr (std::is_same_v<State, Class>) {
    return static_cast<T*>(call.object(index, nullptr, may_be_nil, std::is_const_v<T>));
  } else {
    return static_cast<T*>(call.object(index, &state_of<State>(), may_be_nil, std::is_const_v<T>));
  }
}

template <class T>
T number_argument(const ValueCall& call, std::size_t index) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(number_argument<std::underlying_type_t<T>>(call, index));
  } else if constexpr (std::is_same_v<T, bool>) {
    return call.flag(index);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(call.integer(index, Limits::min(), Limits::max()));
  } else {
    return static_cast<T>(call.real(index, Limits::digits, Limits::max()));
  }
}

template <class Arg>
decltype(auto) borrowed_argument(const ValueCall& call, std::size_t index) {
  using T = std::remove_reference_t<Arg>;
  if constexpr (std::is_reference_v<Arg>) {
    return static_cast<Arg>(thing_at<T>(
        call.borrowed(index, type_tag<T>(), !std::is_const_v<T>, std::is_rvalue_reference_v<Arg>)));
  } else if constexpr (std::is_trivially_copy_constructible_v<T>) {
    return T(thing_at<const T>(call.borrowed(index, type_tag<T>(), false, false)));
  } else {
    return borrowed_argument<T&&>(call, index);
  }
}

template <class Arg>
decltype(auto) value_argument(const ValueCall& call, std::size_t index) {
  using Referent = std::remove_reference_t<Arg>;
  using T = std::remove_cv_t<Referent>;
  constexpr bool is_input = !std::is_lvalue_reference_v<Arg> || std::is_const_v<Referent>;
  if constexpr (std::is_lvalue_reference_v<Arg> && StateLike<Referent>) {
    return *object_argument<Referent>(call, index, false);
  } else if constexpr (is_input && NumberLike<T>) {
    return number_argument<T>(call, index);
  } else if constexpr (is_input && TextLike<T>) {
    if constexpr (std::is_pointer_v<T>) {
      return call.text(index).c_str();
    } else {
      return T{call.text(index)};
    }
  } else if constexpr (is_input && StateLike<typename Pointee<T>::type>) {
    return T{object_argument<typename Pointee<T>::type>(call, index, true)};
  } else {
    return borrowed_argument<Arg>(call, index);
  }
}

template <class Result, class T = std::remove_cvref_t<Result>>
concept HasValue =
    std::is_void_v<Result> || NumberLike<T> || TextLike<T> ||
    StateLike<typename Pointee<T>::type> || (std::is_reference_v<Result> && StateLike<T>);

template <class Result>
Value result_value(Result&& result) {
  using T = std::remove_cvref_t<Result>;
  if constexpr (std::is_enum_v<T>) {
    return std::to_underlying(result);
  } else if constexpr (StateLike<T>) {
    return result_value(std::addressof(result));
  } else if constexpr (std::is_pointer_v<T> && !TextLike<T>) {
    return Ref<std::remove_pointer_t<T>>{result};
  } else {
    return result;
  }
}

template <class Result, class... Args>
[[gnu::cold]] Value invoke_with_values(const ValueCall& values, Target target, Object* self) {
  values.require_count(sizeof...(Args));
  if constexpr (HasValue<Result>) {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) -> Value {
      if constexpr (std::is_void_v<Result>) {
        call<void, Args...>(target, self, value_argument<Args>(values, Index)...);
        return {};
      } else {
        return result_value(
            call<Result, Args...>(target, self, value_argument<Args>(values, Index)...));
      }
    }(std::index_sequence_for<Args...>{});
  } else {
    values.refuse_result();
  }
}

}  // namespace graft::detail
