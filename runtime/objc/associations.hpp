// One object's associated objects.
#pragma once

#include <objc/objc-arc.h>

#include <mutex>
#include <utility>

#include "runtime/objc/records.hpp"
#include "runtime/registry/log_deferral.hpp"
#include "runtime/support/brief_wait.hpp"
#include "runtime/support/containers.hpp"

namespace graft::objc {

class Associations {
 public:
  /// Takes over the reference to `value`, if the policy has one.
  void set(const void* key, id value, objc_AssociationPolicy policy) {
    Value displaced{value, policy};  // Released after the unlock.
    const std::scoped_lock lock{mutex_};
    if (value != nullptr) {
      displaced.swap(values_[key]);
    } else if (const auto place = values_.find(key); place != values_.end()) {
      displaced.swap(place->second);
      values_.erase(place);
    }
  }

  id get(const void* key) {
    constexpr objc_AssociationPolicy atomic =
        OBJC_ASSOCIATION_RETAIN & ~OBJC_ASSOCIATION_RETAIN_NONATOMIC;
    std::unique_lock lock{mutex_};
    const auto place = values_.find(key);
    if (place == values_.end()) return nullptr;
    if ((place->second.policy & atomic) == 0) return place->second.object;
    id kept = objc_retain(place->second.object);
    lock.unlock();
    return objc_autorelease(kept);
  }

  /// Returns whether there were any. Their -dealloc may add more.
  bool clear() noexcept {
    core::Map<const void*, Value> displaced;
    const std::scoped_lock lock{mutex_};
    displaced.swap(values_);
    return !displaced.empty();
  }

 private:
  struct Value {
    explicit Value(id held = nullptr, objc_AssociationPolicy how = OBJC_ASSOCIATION_ASSIGN) noexcept
        : object(held), policy(how) {}
    Value(const Value&) = delete;
    Value& operator=(const Value&) = delete;
    ~Value() {
      if (policy != OBJC_ASSOCIATION_ASSIGN) objc_release(object);
    }
    void swap(Value& other) noexcept {
      std::swap(object, other.object);
      std::swap(policy, other.policy);
    }

    id object;
    objc_AssociationPolicy policy;
  };

  core::LogDeferringMutex<core::BriefMutex> mutex_;  // An override of -retain runs under it.
  core::Map<const void*, Value> values_;
};

}  // namespace graft::objc
