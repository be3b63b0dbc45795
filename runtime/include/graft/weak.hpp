// References that do not keep their object alive.
//
//   graft::Weak<Cart> last_seen = cart;
//   if (graft::Ref<Cart> alive = last_seen.lock()) graft::send(alive, total);
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <graft/export.hpp>
#include <graft/object.hpp>
#include <graft/ref.hpp>

namespace graft {
namespace detail {

/// Counts a weak reference to an object that the caller keeps alive. Returns the object, or null
/// while it is being destroyed. Throws `foreign_object` and std::bad_alloc.
GRAFT_API Object* make_weak(Object& object);

// For the holder of a weak reference. The object may be dead.
GRAFT_API void copy_weak(const Object& object) noexcept;
GRAFT_API void drop_weak(const Object& object) noexcept;

/// For the holder of a weak reference. Takes a strong one, unless the last has gone.
inline bool try_retain(const Object& object) noexcept {
  auto& references = header_of(object).references;
  std::uint64_t count = references.load(std::memory_order_relaxed);
  // Acquire pairs with `release`: the new owner sees the writes of those that have let go.
  while (is_alive(count)) {
    if (references.compare_exchange_weak(count, count + 1, std::memory_order_acquire,
                                         std::memory_order_relaxed)) [[likely]] {
      return true;
    }
  }
  return false;
}

}  // namespace detail

/// Reads as nil from the moment that its object's last Ref goes. No member waits or needs a scope.
/// Different Weaks to one object may be used from any threads, and one Weak needs a lock if it is
/// written while it is read.
///
/// As with std::make_shared, a dead object's own bytes are freed with its last Weak. Its members,
/// its class and its plugin do not wait for that.
template <class T>
class Weak {
 public:
  constexpr Weak() noexcept = default;
  constexpr Weak(std::nullptr_t /*nil*/) noexcept {}

  /// Nil if the object is being destroyed. Throws `foreign_object` if graft did not make it, and
  /// std::bad_alloc for its first weak reference.
  explicit Weak(T* object)
      : object_(object != nullptr ? detail::make_weak(*detail::remove_const(object)) : nullptr) {}

  template <class Derived>
    requires std::is_convertible_v<Derived*, T*>
  Weak(const Ref<Derived>& object) : Weak(object.get()) {}

  Weak(const Weak& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) detail::copy_weak(*object_);
  }
  Weak(Weak&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}

  template <class Derived>
    requires(!std::is_same_v<Derived, T> && std::is_convertible_v<Derived*, T*>)
  Weak(Weak<Derived> other) noexcept : object_(std::exchange(other.object_, nullptr)) {}

  Weak& operator=(Weak other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  ~Weak() {
    if (object_ != nullptr) detail::drop_weak(*object_);
  }

  /// The object, or nil.
  [[nodiscard]] Ref<T> lock() const noexcept {
    if (object_ == nullptr || !detail::try_retain(*object_)) return nullptr;
    return {detail::Adopt{}, static_cast<T*>(object_)};
  }

  /// Whether `lock` gives nil. Only `true` is sure to last.
  [[nodiscard]] bool expired() const noexcept {
    return object_ == nullptr || !detail::is_alive(detail::header_of(*object_).references.load(
                                     std::memory_order_relaxed));
  }

  void reset() noexcept { *this = nullptr; }

 private:
  template <class>
  friend class Weak;

  Object* object_ = nullptr;
};

}  // namespace graft
