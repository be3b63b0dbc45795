// Counted references to objects.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <graft/class.hpp>
#include <graft/export.hpp>
#include <graft/object.hpp>

namespace graft {
namespace detail {

/// Runs the destructor, in a scope, and frees the object.
GRAFT_API void destroy(Object& object) noexcept;
[[noreturn]] GRAFT_API void throw_foreign_object();

inline void require_made(const Object& object) {
  if (Access::isa(object) == &unmade_class) [[unlikely]]
    throw_foreign_object();
}

inline void retain(const Object& object) noexcept {
  header_of(object).references.fetch_add(1, std::memory_order_relaxed);
}

/// Returns whether it was the last.
[[gnu::always_inline]] inline bool drop_reference(const Object& object) noexcept {
  auto& references = header_of(object).references;
  // Each acquire pairs with the release of every other owner: their writes come before the
  // destructor. A sole owner has nobody to race with, and skips the read-modify-write.
  return references.load(std::memory_order_acquire) == 1 ||
         (references.fetch_sub(1, std::memory_order_acq_rel) & ~weakly_referenced) == 1;
}

inline void release(Object& object) noexcept {
  if (drop_reference(object)) destroy(object);
}

/// For owners of a const object, whose reference count is mutable.
constexpr Object* remove_const(const Object* object) noexcept {
  return const_cast<Object*>(object);
}

struct Adopt {};

}  // namespace detail

/// Owns one reference to an object, or is nil. As with std::shared_ptr, different Refs to one
/// object may be used from any threads, and one Ref needs a lock if it is written while it is read.
/// A Ref<const T> is a const receiver, and a Ref<T> converts to it.
template <class T>
class Ref {
 public:
  constexpr Ref() noexcept = default;
  constexpr Ref(std::nullptr_t /*nil*/) noexcept {}

  /// Takes a further reference, to `self` in a method for instance. Throws `foreign_object` if
  /// graft did not make the object.
  explicit Ref(T* object) : object_(detail::remove_const(object)) {
    if (object_ == nullptr) return;
    detail::require_made(*object_);
    detail::retain(*object_);
  }

  Ref(detail::Adopt /*tag*/, T* object) noexcept : object_(detail::remove_const(object)) {}

  Ref(const Ref& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) detail::retain(*object_);
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}

  template <class Derived>
    requires(!std::is_same_v<Derived, T> && std::is_convertible_v<Derived*, T*>)
  Ref(Ref<Derived> other) noexcept : object_(detail::remove_const(other.detach())) {}

  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  ~Ref() {
    if (object_ != nullptr) detail::release(*object_);
  }

  [[nodiscard]] T* get() const noexcept { return static_cast<T*>(object_); }
  T& operator*() const noexcept { return *get(); }
  T* operator->() const noexcept { return get(); }
  explicit operator bool() const noexcept { return object_ != nullptr; }

  void reset() noexcept { *this = nullptr; }

  /// Becomes nil without releasing. The caller now owns the reference.
  [[nodiscard]] T* detach() noexcept { return static_cast<T*>(std::exchange(object_, nullptr)); }

  template <class Other>
  bool operator==(const Ref<Other>& other) const noexcept {
    return object_ == other.get();
  }
  bool operator==(std::nullptr_t /*nil*/) const noexcept { return object_ == nullptr; }

 private:
  Object* object_ = nullptr;  // Not a T*, so that a state type can hold a Ref to its own type.
};

}  // namespace graft
