// Passing values of any type through code that does not know it.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <typeinfo>

namespace graft::detail {

/// Identifies T without its reference and const. It goes by a pointer, so T may be incomplete.
template <class T>
constexpr const std::type_info& type_tag() noexcept {
  return typeid(std::remove_cvref_t<T>*);
}

template <class T>
std::uintptr_t address_of(T& thing) noexcept {
  return reinterpret_cast<std::uintptr_t>(std::addressof(thing));
}

template <class T>
std::remove_reference_t<T>& thing_at(std::uintptr_t address) noexcept {
  return *reinterpret_cast<std::remove_reference_t<T>*>(address);
}

}  // namespace graft::detail
