// Building a patch: a named set of classes and categories that is applied as one.
//
//   graft::Patch patch{"sale"};
//   patch.extend<Cart>("Cart").override(total, [](auto next, Cart&) { return next() * 9 / 10; });
//   runtime.apply(std::move(patch));
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include <graft/class.hpp>
#include <graft/detail/method_binding.hpp>
#include <graft/detail/state_type.hpp>
#include <graft/export.hpp>
#include <graft/inheritance.hpp>
#include <graft/selector.hpp>
#include <graft/state.hpp>

namespace graft {
namespace detail {

struct ClassSpec;
struct PatchSpec;

enum class Side : bool { instance, meta };

/// Takes over the binding's closure, even if it throws. A hook has no selector.
GRAFT_API void add_method(ClassSpec& spec, Side side, const AnySelector* selector,
                          const MethodBinding& binding);
GRAFT_API void add_adoption(ClassSpec& spec, std::string_view protocol);
GRAFT_API void set_inheritance(ClassSpec& spec, Inheritance inheritance);

}  // namespace detail

/// Adds to one class, protocol or category. It is valid until its patch is applied or destroyed.
///
/// A method is any function object that takes `(State& self, arguments...)`. All threads share it,
/// so it is called as const. A class method takes `graft::Class& self`. For a const selector
/// `self` is const, and for a noexcept selector the function must be noexcept.
template <class State>
class ClassBuilder {
 public:
  explicit ClassBuilder(detail::ClassSpec& spec) noexcept : spec_(&spec) {}

  /// Says "this is new": a commit is refused if the method would hide another.
  template <class Signature, class Function>
  ClassBuilder method(const Selector<Signature>& selector, Function function) {
    return add(detail::Side::instance, &selector,
               detail::bind_method<State, false, Signature>(selector, function));
  }

  /// Says "this replaces a method with the same signature": a commit is refused if there is none
  /// under it. The function may take `auto next` before `self`.
  template <class Signature, class Function>
  ClassBuilder override(const Selector<Signature>& selector, Function function) {
    return add(detail::Side::instance, &selector,
               detail::bind_method<State, true, Signature>(selector, function));
  }

  template <class Signature, class Function>
  ClassBuilder class_method(const Selector<Signature>& selector, Function function) {
    return add(detail::Side::meta, &selector,
               detail::bind_method<Class, false, Signature>(selector, function));
  }

  template <class Signature, class Function>
  ClassBuilder class_override(const Selector<Signature>& selector, Function function) {
    return add(detail::Side::meta, &selector,
               detail::bind_method<Class, true, Signature>(selector, function));
  }

  /// Conforms to a protocol, and inherits its methods. The last adopted is searched first. In a
  /// category it makes a live class adopt the protocol, until the category is removed.
  ClassBuilder adopt(std::string_view protocol) {
    detail::add_adoption(*spec_, protocol);
    return *this;
  }

  /// For a class only: turns off parts of its search order.
  ClassBuilder inherit(Inheritance inheritance) {
    detail::set_inheritance(*spec_, inheritance);
    return *this;
  }

  /// For a protocol only: a commit is refused if a class that adopts it would lack this method.
  ClassBuilder require(const AnySelector& selector) {
    return add(detail::Side::instance, &selector, requirement);
  }

  ClassBuilder class_require(const AnySelector& selector) {
    return add(detail::Side::meta, &selector, requirement);
  }

  /// `hook(graft::Class&)` runs once, on the committing thread, after the commit and before it
  /// returns: superclass first, and a class before its categories. Other threads can already send.
  /// If it throws, the commit stands, the other hooks run, and a warning is logged.
  template <class Function>
  ClassBuilder on_load(Function hook) {
    return add(detail::Side::instance, nullptr, detail::bind_hook(detail::Role::on_load, hook));
  }

  /// For a class only: `hook(graft::Class&)` runs before the first `make` of it or message to it,
  /// its instances or its subclasses, superclass first. Other senders wait, unless that would
  /// deadlock. If it throws, the sender gets the exception and the next message tries again. A
  /// replace brings a new hook, which runs before the next `make` or message.
  template <class Function>
  ClassBuilder on_initialize(Function hook) {
    return add(detail::Side::instance, nullptr,
               detail::bind_hook(detail::Role::on_initialize, hook));
  }

  [[nodiscard]] detail::ClassSpec& spec() const noexcept { return *spec_; }

 private:
  static constexpr detail::MethodBinding requirement{nullptr,
                                                     detail::flags_for(detail::Role::requirement)};

  ClassBuilder add(detail::Side side, const AnySelector* selector,
                   const detail::MethodBinding& binding) {
    detail::add_method(*spec_, side, selector, binding);
    return *this;
  }

  detail::ClassSpec* spec_;
};

/// A description only: nothing changes until a runtime commits it. One thread builds it at a time.
class GRAFT_API Patch {
 public:
  explicit Patch(std::string_view name);
  Patch(Patch&& other) noexcept;
  Patch& operator=(Patch&& other) noexcept;
  ~Patch();

  [[nodiscard]] std::string_view name() const;

  /// A new class, whose instances are `State`s. Without a superclass it is a root. `State` must be
  /// the superclass's state type or derive from it. Clang cannot list a type's bases, so in a
  /// plugin built with it, name them in `Bases` to have their `layout_version` checked.
  template <class State = Object, class... Bases>
  ClassBuilder<State> define(std::string_view name, std::string_view superclass = {}) {
    return ClassBuilder<State>{
        add_class(name, superclass, detail::state_of<State, Bases...>(), false)};
  }

  /// A protocol. With methods it is a protocol class, and they take any `State`, which the state
  /// type of each adopter must be or derive from. Protocols and classes share one set of names.
  template <class State = Object>
  ClassBuilder<State> protocol(std::string_view name) {
    return ClassBuilder<State>{add_class(name, {}, detail::state_of<State>(), true)};
  }

  /// A category on a class or a protocol. `State` is its state type, or a base of that.
  template <class State = Object>
  ClassBuilder<State> extend(std::string_view name) {
    return ClassBuilder<State>{add_category(name, detail::state_of<State>())};
  }

  /// Declares named state, for the patch or for each object; see state.hpp. A name has one type, by
  /// its name, size, alignment and `layout_version`: another throws `state_mismatch`, here or from
  /// the replace that would change it.
  template <class T>
  GRAFT_LOCAL PatchState<T> state(std::string_view name) {
    detail::mark_type_root<detail::TypeRole::named_state, T>();
    return PatchState<T>{
        detail::declare_state(spec(), name, detail::StateKind::of_patch, detail::layout_of<T>())};
  }
  template <class T>
  GRAFT_LOCAL ObjectState<T> object_state(std::string_view name) {
    detail::mark_type_root<detail::TypeRole::named_state, T>();
    return ObjectState<T>{
        detail::declare_state(spec(), name, detail::StateKind::per_object, detail::layout_of<T>())};
  }

  /// Ranks this patch just above, or just below, one that is applied already, and not on top. With
  /// several declarations it goes just below the lowest `below`, or else just above the highest
  /// `above`. A replace keeps the rank, and is refused if that contradicts a declaration.
  Patch& above(std::string_view other);
  Patch& below(std::string_view other);

  /// A commit is refused if one of this patch's unmarked methods, which is what an Objective-C
  /// library's categories have, would hide another.
  Patch& strict();

  /// Throws `invalid_argument` if the patch was moved from.
  [[nodiscard]] const detail::PatchSpec& spec() const;
  detail::PatchSpec& spec();

 private:
  detail::ClassSpec& add_class(std::string_view name, std::string_view superclass,
                               const detail::StateType& state, bool is_protocol);
  detail::ClassSpec& add_category(std::string_view name, const detail::StateType& state);

  std::unique_ptr<detail::PatchSpec> spec_;
};

}  // namespace graft
