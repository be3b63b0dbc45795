// Recognises coroutine result types, and wraps a generator or a task in another of the same type.
//
// The sender instantiates the wrapper, not the method. So the wrapper's code releases the method's
// code after the method's frame has been destroyed, with none of that code on the stack.
#pragma once

#include <coroutine>
#include <type_traits>
#include <utility>

#include <graft/export.hpp>
#include <graft/method_lifetime.hpp>

namespace graft {

class Object;

namespace detail {

template <class Result, class... Args>
using PromiseOf = std::coroutine_traits<Result, Args...>::promise_type;

/// Whether a method with this result and these parameters may be a coroutine.
template <class Result, class... Args>
concept CoroutineResult =
    std::is_class_v<Result> && (requires { typename PromiseOf<Result, Object&>; } || requires { typename PromiseOf<Result, Object&, Args...>; });

/// The parameter of a wrapper. `inner` is destroyed before `lifetime`.
template <class Result>
struct WrappedResult {
  MethodLifetime lifetime;
  Result inner;
};

template <class Result>
using WrapperPromise = PromiseOf<Result, WrappedResult<Result>>;

template <class Result>
concept Wrappable =
    CoroutineResult<Result> && enable_coroutine_wrapper<Result> &&
    std::is_move_constructible_v<Result> && std::is_default_constructible_v<WrapperPromise<Result>>;

template <class Result>
concept GeneratorResult =
    Wrappable<Result> && requires(Result& inner, WrapperPromise<Result>& promise) {
      inner.begin() != inner.end();
      promise.yield_value(*inner.begin());
      promise.return_void();
    };

/// The steps of `co_await`, for their types only. A non-member `operator co_await` is ignored,
/// since a sender and a method might not both see it.
template <class Promise, class Operand>
decltype(auto) transform_operand(Promise& promise, Operand&& operand) {
  if constexpr (requires { promise.await_transform(std::forward<Operand>(operand)); }) {
    return promise.await_transform(std::forward<Operand>(operand));
  } else {
    return std::forward<Operand>(operand);
  }
}

template <class Awaitable>
decltype(auto) get_awaiter(Awaitable&& awaitable) {
  if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); }) {
    return std::forward<Awaitable>(awaitable).operator co_await();
  } else {
    return std::forward<Awaitable>(awaitable);
  }
}

template <class Result>
using AwaiterOf = decltype(detail::get_awaiter(
    detail::transform_operand(std::declval<WrapperPromise<Result>&>(), std::declval<Result>())));

template <class Result>
using AwaitedValue = decltype(std::declval<AwaiterOf<Result>&>().await_resume());

/// Awaiting it once gives all that it produces. That excludes asynchronous generators.
template <class Result>
concept TaskResult = Wrappable<Result> && !GeneratorResult<Result> && !requires {
  &WrapperPromise<Result>::yield_value;
} && !requires(WrapperPromise<Result>& promise) {
  promise.yield_value(std::declval<AwaitedValue<Result>>());
} && ((std::is_void_v<AwaitedValue<Result>> && requires(WrapperPromise<Result>& promise) {
                       promise.return_void();
                     }) || requires(WrapperPromise<Result>& promise) {
                       promise.return_value(std::declval<AwaitedValue<Result>>());
                     });

/// A method with such a result has an extra parameter, through which it returns its MethodLifetime.
template <class Result>
concept WrappedCoroutine = GeneratorResult<Result> || TaskResult<Result>;

template <GeneratorResult Result>
GRAFT_LOCAL Result wrap_coroutine(WrappedResult<Result> wrapped) {
  for (auto&& value : wrapped.inner) co_yield static_cast<decltype(value)>(value);
}

template <TaskResult Result>
GRAFT_LOCAL Result wrap_coroutine(WrappedResult<Result> wrapped) {
  co_return co_await std::move(wrapped.inner);
}

}  // namespace detail
}  // namespace graft
