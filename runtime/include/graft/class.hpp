// A class, as an object: the receiver of class methods, and a handle for `make`.
#pragma once

#include <array>
#include <string_view>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/cache_layout.hpp>
#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>
#include <graft/object.hpp>

namespace graft {
namespace detail {
struct ClassNode;
}

/// A Ref<Class> stays safe to use after its class is removed. It does not keep the methods alive:
/// `make` then throws `unknown_class`, and so does a send once the last instance has gone.
class GRAFT_API Class : public Object {
 public:
  Class(const Class&) = delete;
  Class& operator=(const Class&) = delete;
  ~Class() = default;

  /// Valid for the life of the process.
  [[nodiscard]] std::string_view name() const noexcept;

 protected:
  constexpr Class() noexcept = default;

 private:
  friend struct detail::Access;

  // Clang's Objective-C class records have seven words of their own after `isa`, and leave the next
  // three to the runtime. With this layout one send serves both.
  [[maybe_unused]] std::array<const void*, 7> compiler_words_{};
  concurrent::Atomic<detail::Cache*> cache_{nullptr};
  concurrent::Atomic<Version> since_{detail::never};  // The cache is for views from this one on.
  detail::ClassNode* node_ = nullptr;
};

namespace detail {

struct Access {
  static Class* isa(const Object& object) noexcept { return object.isa_; }
  static void set_isa(Object& object, Class& isa) noexcept { object.isa_ = &isa; }
  static concurrent::Atomic<Cache*>& cache(Class& record) noexcept { return record.cache_; }
  static concurrent::Atomic<Version>& since(Class& record) noexcept { return record.since_; }
  static ClassNode* node(const Class& record) noexcept { return record.node_; }
  static void set_node(Class& record, ClassNode& node) noexcept { record.node_ = &node; }
  static constexpr Class blank_record() noexcept { return {}; }
};

}  // namespace detail

/// The class of an instance; for a class, that class itself. It lives at least as long as `object`.
/// Throws `foreign_object` if graft did not make the object.
GRAFT_API Class& class_of(const Object& object);

}  // namespace graft
