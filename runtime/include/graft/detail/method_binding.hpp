// Turns a user's function object into a method.
#pragma once

#include <cstdint>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include <graft/concurrent/allocator.hpp>
#include <graft/detail/cache_layout.hpp>
#include <graft/detail/code.hpp>
#include <graft/detail/coroutine_call.hpp>
#include <graft/detail/value_call.hpp>
#include <graft/export.hpp>
#include <graft/next.hpp>
#include <graft/selector.hpp>

namespace graft::detail {

enum class Role : std::uint8_t { method, requirement, on_load, on_initialize, invoker };

struct MethodFlags {
  Role role : 3 = Role::method;
  bool hidden_override_fatal : 1 = false;  // A commit is refused if the method would hide another.
  bool must_override : 1 = false;          // A commit is refused if it would hide nothing.
  bool takes_next : 1 = false;
  bool takes_any_self : 1 = false;  // It needs no instance state, so a class can inherit it.
  bool takes_const_self : 1 = false;
};

constexpr MethodFlags flags_for(Role role) noexcept {
  MethodFlags flags;
  flags.role = role;
  return flags;
}

struct MethodBinding {
  Imp imp = nullptr;
  MethodFlags flags;
  void* closure = nullptr;
  void (*destroy_closure)(void*) noexcept = nullptr;
  CodeUses* code = nullptr;
  Invoker invoker = nullptr;
  ClosureOwner* closure_owner = nullptr;  // In a coroutine method's closure. `add_method` sets it.
};

template <class Function>
struct Closure : concurrent::Allocated {
  explicit Closure(Function&& source) : function(std::move(source)) {}
  Function function;
};

/// A reference binds to the first conversion. For a copy the two are ambiguous.
template <class T>
struct OnlyByReference {
  operator T&() const;
  operator std::remove_const_t<T>() const;
};

template <class Model, class T>
using ConstLike = std::conditional_t<std::is_const_v<Model>, const T, T>;

/// How `function(before..., self, args...)` declares `self`.
template <class Function, class Self, class... Args>
struct SelfParameter {
  /// The braces leave a generic lambda undeduced, so that its body is not compiled for a type it
  /// was not written for.
  template <class... Before>
  static consteval bool names_a_type() {
    return requires(const Function& function, Self& self) {
      function(std::declval<Before>()..., {self}, std::declval<Args>()...);
    };
  }

  template <class... Before>
  static consteval bool is_object() {
    if constexpr (names_a_type<Before...>()) {
      return std::is_invocable_v<const Function&, Before..., ConstLike<Self, Object>&, Args...>;
    } else {
      return std::is_same_v<const Self, const Object>;
    }
  }

  template <class... Before>
  static consteval bool is_const() {
    if constexpr (names_a_type<Before...>()) {
      return std::is_invocable_v<const Function&, Before..., const Self&, Args...>;
    } else {
      return std::is_const_v<Self>;
    }
  }

  template <class... Before>
  static consteval bool is_a_copy() {
    if constexpr (names_a_type<Before...>()) {
      return !std::is_invocable_v<const Function&, Before..., OnlyByReference<Self>, Args...>;
    } else {
      return false;
    }
  }
};

/// A reference result must not bind to a temporary that the conversion or the method made.
template <class From, class To>
concept ResultFits =
    std::is_convertible_v<From, To> &&
    (!std::is_reference_v<To> ||
     (std::is_reference_v<From> &&
      std::is_convertible_v<std::remove_reference_t<From>*, std::remove_reference_t<To>*>));

/// The checks and flags that all methods share. `Self` is const for a const selector.
template <class Function, class Self, class Signature, class... Before>
struct ThunkBase;

template <class Function, class Self, class Result, class... Args, class... Before>
struct ThunkBase<Function, Self, Result(Args...), Before...> {
  static constexpr bool any_self =
      SelfParameter<Function, Self, Args...>::template is_object<Before...>();
  using Receiver = std::conditional_t<any_self, ConstLike<Self, Object>, Self>;
  static constexpr bool is_noexcept =
      std::is_nothrow_invocable_v<const Function&, Before..., Receiver&, Args...>;
  using Returned = std::invoke_result_t<const Function&, Before..., Receiver&, Args...>;

  static_assert(std::is_same_v<Returned, Result> || ResultFits<Returned, Result>,
                "the method's result does not fit the selector's signature");
  static_assert(!SelfParameter<Function, Self, Args...>::template is_a_copy<Before...>(),
                "take `self` by reference, or the method works on a copy of the object");

  GRAFT_LOCAL static MethodBinding make_binding(Imp imp, MethodFlags flags) {
    flags.takes_any_self = any_self;
    flags.takes_const_self = SelfParameter<Function, Self, Args...>::template is_const<Before...>();
    MethodBinding binding{.imp = imp, .flags = flags, .code = this_code};
    if (flags.role == Role::method) binding.invoker = &invoke_with_values<Result, Args...>;
    return binding;
  }
};

template <class StoredClosure, class Function>
GRAFT_LOCAL StoredClosure& attach_closure(MethodBinding& binding, Function& function) {
  auto* stored = new StoredClosure{std::move(function)};
  binding.closure = stored;
  binding.destroy_closure = [](void* closure) noexcept {
    delete static_cast<StoredClosure*>(closure);
  };
  return *stored;
}

/// `Before` is empty, or holds the method's Next.
template <class Function, class Self, class Signature, class... Before>
struct Thunk;

template <class Function, class Self, class Result, class... Args, class... Before>
struct Thunk<Function, Self, Result(Args...), Before...>
    : ThunkBase<Function, Self, Result(Args...), Before...> {
  using Receiver = Thunk::ThunkBase::Receiver;

  static constexpr bool stateless = std::is_empty_v<Function> &&
                                    std::is_trivially_default_constructible_v<Function> &&
                                    std::is_trivially_destructible_v<Function>;

  // The loader renames it after its selector. g++ stores a name of under four characters in a form
  // that cannot be edited.
  static Result run_method(Object* self, const Frame* frame, Passed<Args>... args) {
    const auto invoke = [&](const Function& function) -> Result {
      return std::invoke(function, Before{self, frame->next}..., static_cast<Receiver&>(*self),
                         static_cast<Args&&>(args)...);
    };
    if constexpr (stateless) {
      return invoke(Function{});
    } else {
      return invoke(static_cast<const Closure<Function>*>(frame->closure)->function);
    }
  }

  GRAFT_LOCAL static MethodBinding bind(Function& function, MethodFlags flags) {
    MethodBinding binding = Thunk::make_binding(reinterpret_cast<Imp>(&run_method), flags);
    if constexpr (!stateless) attach_closure<Closure<Function>>(binding, function);
    return binding;
  }
};

template <class Function>
struct CoroutineClosure : Closure<Function> {
  using Closure<Function>::Closure;
  ClosureOwner owner;
};

/// Whether `function(parameter, rest...)` takes a copy of `parameter`.
template <class Function, class Parameter, class... Rest>
consteval bool is_taken_by_value() {
  if constexpr (requires(const Function& function, Parameter& parameter) {
                  function({parameter}, std::declval<Rest>()...);
                }) {
    return !std::is_invocable_v<const Function&, OnlyByReference<Parameter>, Rest...>;
  } else {
    return !std::is_invocable_v<const Function&, volatile Parameter&, Rest...>;
  }
}

/// For a CoroutineResult. `Before` is empty, or holds the method's Next or MethodLifetime. Even a
/// stateless function is stored, since the coroutine's frame has a pointer to it.
template <class Function, class Self, class Result, class... Args, class... Before>
  requires CoroutineResult<Result, Args...>
struct Thunk<Function, Self, Result(Args...), Before...>
    : ThunkBase<Function, Self, Result(Args...), Before...> {
  using Receiver = Thunk::ThunkBase::Receiver;

  static_assert(WrappedCoroutine<Result> || sizeof...(Before) != 0,
                "graft cannot wrap this coroutine type, so the method must take "
                "graft::MethodLifetime before `self`, or `auto next` if it is an override");
  static_assert((is_taken_by_value<Function, Before, Receiver&, Args...>() && ...),
                "take `next` or graft::MethodLifetime by value, so that it is stored in the "
                "coroutine's frame");

  GRAFT_LOCAL static Result run_method(Object* self, const Frame* frame, MethodLifetime& lifetime,
                                       Passed<Args>... args) {
    // Any thread may resume a task, outside a scope. When the frame is destroyed, such a thread can
    // still be returning through this library's code.
    if (!GeneratorResult<Result> && this_code != nullptr) retain_code_permanently(*this_code);
    const auto& closure = *static_cast<const CoroutineClosure<Function>*>(frame->closure);
    auto* call = new TypedCoroutineCall<Args...>(self, closure.owner, frame->next,
                                                 static_cast<Args&&>(args)...);
    lifetime = MethodLifetime{call};
    return std::apply(
        [&](Args&&... stored_args) -> Result {
          return std::invoke(closure.function, Before(lifetime)..., static_cast<Receiver&>(*self),
                             static_cast<Args&&>(stored_args)...);
        },
        std::move(call->arguments));
  }

  GRAFT_LOCAL static Result run_unwrapped(Object* self, const Frame* frame, Passed<Args>... args) {
    MethodLifetime lifetime;
    return run_method(self, frame, lifetime, static_cast<Passed<Args>>(args)...);
  }

  GRAFT_LOCAL static MethodBinding bind(Function& function, MethodFlags flags) {
    MethodBinding binding =
        Thunk::make_binding(WrappedCoroutine<Result> ? reinterpret_cast<Imp>(&run_method)
                                                     : reinterpret_cast<Imp>(&run_unwrapped),
                            flags);
    binding.closure_owner = &attach_closure<CoroutineClosure<Function>>(binding, function).owner;
    return binding;
  }
};

template <class Function, class Self, class Result, class... Args>
concept TakesLifetime = CoroutineResult<Result, Args...> &&
                        std::is_invocable_v<const Function&, MethodLifetime, Self&, Args...>;

template <class Method, class Signature, class Function>
GRAFT_LOCAL MethodBinding bind_thunk(Function& function, MethodFlags flags) {
  static_assert(Method::is_noexcept || !qualifiers_of<Signature>.is_noexcept,
                "the method of a noexcept selector must be declared noexcept, and initialising its "
                "parameters must not throw");
  return Method::bind(function, flags);
}

template <class State, bool overrides, class Signature, class Function, class Result, class... Args,
          bool IsConst>
GRAFT_LOCAL MethodBinding bind_method(const TypedSelector<Result(Args...), IsConst>& /*selector*/,
                                      Function& function) {
  using Self = std::conditional_t<IsConst, const State, State>;
  constexpr MethodFlags flags{
      .hidden_override_fatal = !overrides,
      .must_override = overrides,
      .takes_next = std::is_invocable_v<const Function&, Next<Signature>, Self&, Args...>};
  if constexpr (flags.takes_next) {
    static_assert(overrides, "a new method has nothing under it: use .override, or take no `next`");
    return bind_thunk<Thunk<Function, Self, Result(Args...), Next<Signature>>, Signature>(function,
                                                                                          flags);
  } else if constexpr (std::is_invocable_v<const Function&, Self&, Args...>) {
    return bind_thunk<Thunk<Function, Self, Result(Args...)>, Signature>(function, flags);
  } else if constexpr (TakesLifetime<Function, Self, Result, Args...>) {
    return bind_thunk<Thunk<Function, Self, Result(Args...), MethodLifetime>, Signature>(function,
                                                                                         flags);
  } else if constexpr (IsConst) {
    static_assert(false,
                  "the method of a const selector takes (const State& self, the selector's "
                  "arguments), and an override may take `auto next` first. It cannot be mutable");
  } else {
    static_assert(
        false,
        "a method takes (State& self, the selector's arguments), and an override may take "
        "`auto next` first. State is the type in define<State> or extend<State>. Threads share a "
        "method, so it cannot be mutable");
  }
}

template <class Function>
GRAFT_LOCAL MethodBinding bind_hook(Role role, Function& function) {
  static_assert(std::is_invocable_v<const Function&, Class&>, "a hook takes (graft::Class& self)");
  return Thunk<Function, Class, void()>::bind(function, flags_for(role));
}

}  // namespace graft::detail
