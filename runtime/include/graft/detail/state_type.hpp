// Describes a state type in terms that agree between compilers and between shared libraries.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <typeinfo>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/type_root.hpp>
#include <graft/export.hpp>
#include <graft/object.hpp>

namespace graft::detail {

struct StateType;

struct StateLayout {
  const std::type_info* type;
  std::size_t size;
  std::size_t alignment;
  std::uint64_t version;
};

/// `layouts` has the state type itself, then any of its bases. Throws `state_mismatch` if
/// graft::Object is not at its start.
GRAFT_API const StateType& intern_state(std::span<const StateLayout> layouts);

template <class T>
GRAFT_LOCAL StateLayout layout_of() noexcept {
  StateLayout layout{&typeid(T), sizeof(T), alignof(T), 0};
  if constexpr (requires { std::integral_constant<std::uint64_t, T::layout_version>{}; }) {
    layout.version = T::layout_version;
  }
  return layout;
}

template <class... Types>
GRAFT_LOCAL const StateType& intern_layouts() {
  return intern_state(std::array{layout_of<Types>()...});
}

template <class T, class... Bases>
GRAFT_LOCAL inline constinit concurrent::Atomic<const StateType*> known_state{nullptr};

template <class T, class... Bases>
GRAFT_LOCAL const StateType& state_of() {
  static_assert(std::is_convertible_v<T*, Object*>,
                "a state type must derive publicly from graft::Object, and not be const");
  static_assert(!std::is_polymorphic_v<T>,
                "a state type cannot have virtual functions: its first word is its class");
  static_assert((std::is_base_of_v<Bases, T> && ...), "name only bases of the state type");

  // Acquire pairs with the release below, in whichever thread came first.
  const StateType* state = known_state<T, Bases...>.load(std::memory_order_acquire);
  if (state == nullptr) [[unlikely]] {
    mark_type_root<TypeRole::state_type, T>();
#ifdef __clang__
    state = &intern_layouts<T, Bases...>();
#else
    state = &intern_layouts<T, __bases(T)...>();  // Only g++ can list a type's bases.
#endif
    known_state<T, Bases...>.store(state, std::memory_order_release);
  }
  return *state;
}

}  // namespace graft::detail
