// Methods, as a patch brings them. Nothing here changes once it is committed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <graft/concurrent/allocator.hpp>
#include <graft/detail/method_binding.hpp>

#include "runtime/registry/selector_key.hpp"
#include "runtime/support/containers.hpp"

namespace graft::detail {

struct Method {
  NameId name;
  MethodFlags flags;
  std::uint32_t resource : 24;  // One more than its index in the set's resources, or zero.
  const SelectorKey* key;       // Null for a hook.
  Imp imp;
};

/// All that one patch has for one side of one class. It owns the captured state, and keeps the code
/// mapped. The destructor runs users' code.
class MethodSet {
 public:
  MethodSet() = default;
  MethodSet(const MethodSet&) = delete;
  MethodSet& operator=(const MethodSet&) = delete;
  ~MethodSet();

  /// Takes over the binding's closure, unless it throws.
  void add(const SelectorKey* key, const MethodBinding& binding);

  /// Sorts by role, and methods by name. Returns a method or hook that is there twice, or null.
  const Method* sort();

  /// A copy of a sorted set, or of none, in which `key`'s name has this method. No closure in
  /// either may need destroying.
  static std::shared_ptr<const MethodSet> copy_with(const MethodSet* original,
                                                    const SelectorKey& key,
                                                    const MethodBinding& binding);

  /// Methods and hooks, in any order until `sort` has run.
  [[nodiscard]] std::span<const Method> get_all() const noexcept { return methods_; }

  /// The methods proper come first.
  [[nodiscard]] const Method* first() const noexcept { return methods_.data(); }

  [[nodiscard]] std::span<const Method> with_role(Role role) const noexcept {
    const auto role_of = [](const Method& method) { return method.flags.role; };
    return {std::ranges::lower_bound(methods_, role, {}, role_of),
            std::ranges::upper_bound(methods_, role, {}, role_of)};
  }

  [[nodiscard]] const void* closure_of(const Method& method) const noexcept {
    return method.resource != 0 ? resources_[method.resource - 1].closure : nullptr;
  }

  /// What calls one of this set's methods with Values.
  [[nodiscard]] Invoker invoker_of(const Method& method) const noexcept;

 private:
  struct Resource {
    void* closure;
    void (*destroy_closure)(void*) noexcept;
    CodeUses* code;
  };

  Vector<Method> methods_;
  Vector<Resource> resources_;
};

}  // namespace graft::detail
