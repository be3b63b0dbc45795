// The typed part of a send's slow path: cache misses, nil receivers and forwarding.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <graft/detail/cache_layout.hpp>
#include <graft/detail/temporary_view.hpp>
#include <graft/detail/type_tag.hpp>
#include <graft/export.hpp>
#include <graft/forwarding.hpp>
#include <graft/ref.hpp>
#include <graft/selector.hpp>

namespace graft::detail {

/// All that the inline probe leaves: collisions, misses, old views and errors. None for nil, where
/// the receiver has no such method, and where its class is newer than the view.
GRAFT_API Target resolve(const Object* receiver, const AnySelector& selector);

/// Where a message ends up.
struct Route {
  TemporaryView view;          // Has the class of each receiver so far, until the send ends.
  Object* receiver = nullptr;  // Null if it goes nowhere, and returns zero.
  Target target;
  bool is_invocation = false;  // `target` is then the receiver's `forward_invocation`.
  Ref<Object> keeps_receiver;
};

/// Follows the nil receiver and `forwarding_target`. Throws `unknown_selector` if nobody takes it.
GRAFT_API Route find_route(Object* receiver, const AnySelector& selector);

[[noreturn]] GRAFT_API void throw_no_zero(const AnySelector& selector, bool was_nil);
[[noreturn]] GRAFT_API void throw_immovable_result(const AnySelector& selector);

template <class Result>
Result zero_result(const AnySelector& selector, bool was_nil) {
  // A value-initialised task or generator has no frame to resume.
  if constexpr (std::is_void_v<Result> ||
                (std::is_default_constructible_v<Result> && !WrappedCoroutine<Result>)) {
    return Result();
  } else {
    throw_no_zero(selector, was_nil);
  }
}

template <class Result, class... Args>
[[gnu::noinline, gnu::cold]] Result send_routed(Object* self, const AnySelector& selector,
                                                Passed<Args>... args);

template <class Result>
struct ResultRoom {
  static constexpr void (*destroy)(std::uintptr_t) noexcept = nullptr;
  std::array<std::byte, 1> bytes;
};

template <class Result>
  requires std::is_object_v<Result>
struct ResultRoom<Result> {
  static void destroy(std::uintptr_t address) noexcept {
    std::destroy_at(&thing_at<Result>(address));
  }
  alignas(Result) std::array<std::byte, sizeof(Result[1])> bytes;
};

template <class Result, class... Args>
class TypedInvocation final : public Invocation {
 public:
  static Result run(const Route& route, const AnySelector& selector, bool was_nil,
                    Passed<Args>... args) {
    std::array<Slot, sizeof...(Args)> slots{slot_for<Args>(address_of(args))...};
    ResultRoom<Result> room{};
    TypedInvocation invocation{selector, was_nil, slots, room.bytes.data()};
    call<void, Invocation&>(route.target, route.receiver, invocation);
    if constexpr (!std::is_void_v<Result> && can_carry_result) {
      if (invocation.has_result())
        return static_cast<Result&&>(thing_at<Result>(invocation.result_address()));
    }
    return zero_result<Result>(selector, was_nil);
  }

 private:
  static constexpr bool can_carry_result =
      !std::is_object_v<Result> || std::is_move_constructible_v<Result>;

  TypedInvocation(const AnySelector& selector, bool was_nil, std::span<Slot> slots,
                  void* room) noexcept
      : Invocation(selector, was_nil, slots, slot_for<Result>(0),
                   {&relay, ResultRoom<Result>::destroy, room}),
        slots_(slots.data()),
        room_(room) {}

  template <class T>
  static Slot slot_for(std::uintptr_t address) noexcept {
    Slot slot{address, &type_tag<T>(), std::is_const_v<std::remove_reference_t<T>>, false};
    if constexpr (std::is_object_v<T>) slot.is_moved = !std::is_trivially_copyable_v<T>;
    return slot;
  }

  static void relay(Invocation& base, Object* receiver) {
    auto& self = static_cast<TypedInvocation&>(base);
    [[maybe_unused]] const auto send_on =
        [&]<std::size_t... Index>(std::index_sequence<Index...>) -> Result {
      return send_routed<Result, Args...>(
          receiver, self.selector(),
          static_cast<Passed<Args>>(thing_at<Args>(self.slots_[Index].address))...);
    };
    [[maybe_unused]] constexpr std::index_sequence_for<Args...> each;
    if constexpr (!can_carry_result) {
      throw_immovable_result(self.selector());
    } else if constexpr (std::is_void_v<Result>) {
      send_on(each);
    } else if constexpr (std::is_reference_v<Result>) {
      Result referent = send_on(each);
      self.keep_result(std::addressof(referent));
    } else {
      self.keep_result(::new (self.room_) Result(send_on(each)));
    }
  }

  Slot* slots_;
  void* room_;
};

template <class Result, class... Args>
Result send_routed(Object* self, const AnySelector& selector, Passed<Args>... args) {
  const Route route = find_route(self, selector);
  if (route.receiver == nullptr) return zero_result<Result>(selector, true);
  if (!route.is_invocation)
    return call<Result, Args...>(route.target, route.receiver, static_cast<Passed<Args>>(args)...);
  return TypedInvocation<Result, Args...>::run(route, selector, self == nullptr,
                                               static_cast<Passed<Args>>(args)...);
}

/// Out of line, so that a send keeps none of its arguments across a call.
template <class Result, class... Args>
[[gnu::noinline]] Result send_resolved(Object* self, const AnySelector& selector,
                                       Passed<Args>... args) {
  const Target target = resolve(self, selector);
  if (target.imp == nullptr) [[unlikely]]
    return send_routed<Result, Args...>(self, selector, static_cast<Passed<Args>>(args)...);
  return call<Result, Args...>(target, self, static_cast<Passed<Args>>(args)...);
}

}  // namespace graft::detail
