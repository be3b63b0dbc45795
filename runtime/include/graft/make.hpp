// Making objects.
#pragma once

#include <new>
#include <type_traits>
#include <utility>

#include <graft/class.hpp>
#include <graft/detail/code.hpp>
#include <graft/detail/state_type.hpp>
#include <graft/export.hpp>
#include <graft/object.hpp>
#include <graft/ref.hpp>
#include <graft/scope.hpp>

namespace graft {
namespace detail {

/// Checks the class and the type, counts the instance, and returns uninitialised room for it.
GRAFT_API void* allocate_object(Class& of, const ObjectType& type, const StateType& state);

/// Undoes `allocate_object`.
GRAFT_API void deallocate_object(Class& of, void* room) noexcept;

template <class T>
GRAFT_LOCAL void destruct(Object& object) noexcept {
  static_cast<T&>(object).~T();
}

template <class T>
inline constexpr std::size_t offset_in_block = alignof(T) > sizeof(ObjectHeader)
                                                   ? alignof(T)
                                                   : sizeof(ObjectHeader);

template <class T>
GRAFT_LOCAL inline constexpr ObjectType object_type{
    .block_size = offset_in_block<T> + sizeof(T),
    .offset = offset_in_block<T>,
    .destruct = std::is_trivially_destructible_v<T> ? nullptr : &destruct<T>,
    .code = &this_code,
    .is_ordinary = offset_in_block<T> == sizeof(ObjectHeader)};

template <class T, class... Args>
T* construct(void* room, Args&&... args) {
  if constexpr (std::is_aggregate_v<T> && sizeof...(Args) != 0 &&
                requires { T{{}, std::forward<Args>(args)...}; }) {
    return ::new (room) T{{}, std::forward<Args>(args)...};
  } else {
    static_assert(
        requires { ::new (room) T(std::forward<Args>(args)...); },
        "make's arguments must fit a constructor, or an aggregate's own members in order");
    return ::new (room) T(std::forward<Args>(args)...);
  }
}

template <class T, class... Args>
GRAFT_LOCAL Ref<T> make_in_scope(Class& of, Args&&... args) {
  void* room = allocate_object(of, object_type<T>, state_of<T>());
  try {
    T* object = construct<T>(room, std::forward<Args>(args)...);
    Access::set_isa(*object, of);
    return {Adopt{}, object};
  } catch (...) {
    deallocate_object(of, room);
    throw;
  }
}

}  // namespace detail

/// An instance of `of`, whose state is `T(args...)`; an aggregate takes its own members in order.
/// It opens a scope if none is open, and waits only for the class's on_initialize hook. The object
/// can be sent to once its constructor has returned, and until its destructor has.
///
/// Throws `state_mismatch` unless T is the class's state type or derives from it, `unknown_class`
/// if the class was removed, std::bad_alloc, and whatever the constructor throws.
template <class T, class... Args>
GRAFT_LOCAL Ref<T> make(Class& of, Args&&... args) {
  // As a plain pointer, which comes back in a register.
  return {detail::Adopt{}, detail::in_scope([&] {
            return detail::make_in_scope<T>(of, std::forward<Args>(args)...).detach();
          })};
}

}  // namespace graft
