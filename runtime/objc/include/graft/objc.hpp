// Objective-C, from C++.
//
//   const graft::Selector<long(long)> add{"add:"};
//   graft::Patch patch{"doubled"};
//   patch.extend("Counter").override(
//       add, [](auto next, graft::Object&, long n) { return next(2 * n); });
//   graft::objc::runtime().apply(std::move(patch));
//
// Either language can call the other's methods if all their parameters and their result are
// integers, floating-point numbers or pointers. Objective-C has neither const nor noexcept methods:
// a const selector reaches its methods unchecked, and a noexcept selector does not match them.
#pragma once

#include <exception>

#include <graft/export.hpp>
#include <graft/object.hpp>
#include <graft/ref.hpp>
#include <graft/runtime.hpp>

namespace graft::objc {

/// The runtime that has all Objective-C classes. It lasts as long as the process.
GRAFT_API Runtime& runtime();

/// A further reference to an Objective-C object or class, for graft::send. Pass an `id` as a
/// `void*`. Throws `foreign_object` unless the runtime keeps its count, which it does not for a
/// literal, a tagged pointer or an object whose class has its own -retain.
GRAFT_API Ref<Object> from_id(const void* object);

/// The `id` of a C++ or Objective-C object or class. It takes no reference.
GRAFT_API void* to_id(const Object* object) noexcept;

/// What `@throw` throws. It keeps its object alive.
class GRAFT_API Exception : public std::exception {
 public:
  explicit Exception(void* object);
  Exception(const Exception& other);
  Exception& operator=(const Exception&) = delete;
  ~Exception() override;

  [[nodiscard]] void* object() const noexcept { return object_; }

  /// The name of the object's class.
  [[nodiscard]] const char* what() const noexcept override { return class_name_; }

 private:
  void* object_;
  const char* class_name_;
  bool is_held_;
};

}  // namespace graft::objc
