// Named state, which outlives the code of any one version of a patch.
//
//   const auto served = patch.state<std::atomic<long>>("served");
//   const auto visits = patch.object_state<std::atomic<long>>("visits");
//   patch.extend<Cart>("Cart").override(total, [served, visits](auto next, Cart& self) {
//     ++served.get();
//     ++visits.get(self);
//     return next();
//   });
//
// A replace that declares the same name and type goes on with the same values. They are destroyed
// once the patch is removed, or replaced by a version that does not declare the name, and the
// scopes from before that have ended. Threads share a value, so it sees to its own synchronisation.
#pragma once

#include <memory>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

#include <graft/detail/code.hpp>
#include <graft/detail/state_type.hpp>
#include <graft/export.hpp>
#include <graft/object.hpp>

namespace graft {

namespace detail {

struct PatchSpec;
struct StateDeclaration;
using DeclaredState = std::shared_ptr<const StateDeclaration>;

enum class StateKind : bool { of_patch, per_object };

GRAFT_API DeclaredState declare_state(PatchSpec& patch, std::string_view name, StateKind kind,
                                      const StateLayout& layout);

struct ValueRecipe {
  void (*construct)(void* room, void* constructor);
  void* constructor;
  void (*destruct)(void* value) noexcept;
  CodeUses* code;
};

// `object` is null for the patch's own value.
GRAFT_API void* find_value(const StateDeclaration& state, const Object* object);
GRAFT_API void* make_value(const StateDeclaration& state, const Object* object,
                           const ValueRecipe& recipe);

template <class T, class... Args>
[[gnu::noinline]] GRAFT_LOCAL void* make_value_from(const StateDeclaration& state,
                                                    const Object* object, Args&&... args) {
  auto constructor = [&](void* room) { ::new (room) T(std::forward<Args>(args)...); };
  return make_value(
      state, object,
      {[](void* room, void* erased) { (*static_cast<decltype(constructor)*>(erased))(room); },
       &constructor, [](void* value) noexcept { std::destroy_at(static_cast<T*>(value)); },
       this_code});
}

template <class T>
class StateHandle {
  static_assert(std::is_object_v<T> && std::is_same_v<T, std::remove_cv_t<T>> &&
                    !std::is_array_v<T>,
                "named state cannot be const, a reference or a built-in array");

 public:
  explicit StateHandle(DeclaredState state) noexcept : state_(std::move(state)) {}

  // A move is a copy, so that no handle is empty.
  StateHandle(const StateHandle&) noexcept = default;
  StateHandle& operator=(const StateHandle&) noexcept = default;
  ~StateHandle() = default;

 protected:
  T* find_for(const Object* object) const { return static_cast<T*>(find_value(*state_, object)); }

  template <class... Args>
  GRAFT_LOCAL T& get_for(const Object* object, Args&&... args) const {
    if (T* value = find_for(object)) [[likely]]
      return *value;
    return *static_cast<T*>(make_value_from<T>(*state_, object, std::forward<Args>(args)...));
  }

 private:
  DeclaredState state_;
};

}  // namespace detail

/// A handle on one value that belongs to a patch. Any thread may use it, and it never waits. It
/// stays safe to use after the state has gone, and does not keep the state.
template <class T>
class PatchState : public detail::StateHandle<T> {
 public:
  using detail::StateHandle<T>::StateHandle;

  /// The value, which is made as `T(args...)` if there is none yet. It is good until the scope
  /// ends. Threads that race may each construct one; all get the same, and the others are destroyed
  /// unseen.
  ///
  /// Throws `no_scope`, `no_state` before the patch is applied and once the state has gone,
  /// std::bad_alloc, and whatever the constructor throws.
  template <class... Args>
  GRAFT_LOCAL T& get(Args&&... args) const {
    return this->get_for(nullptr, std::forward<Args>(args)...);
  }

  /// The value, or null if there is none now. Throws `no_scope`.
  [[nodiscard]] T* find() const { return this->find_for(nullptr); }
};

/// As PatchState, with a value for each object. A value also ends with its object, just after the
/// object's destructor. Both members also throw `foreign_object`.
template <class T>
class ObjectState : public detail::StateHandle<T> {
 public:
  using detail::StateHandle<T>::StateHandle;

  template <class... Args>
  GRAFT_LOCAL T& get(const Object& object, Args&&... args) const {
    return this->get_for(&object, std::forward<Args>(args)...);
  }

  [[nodiscard]] T* find(const Object& object) const { return this->find_for(&object); }
};

}  // namespace graft
