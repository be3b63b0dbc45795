#include "runtime/objc/declared.hpp"

#include <algorithm>

#include <graft/objc.hpp>
#include <graft/scope.hpp>

#include "runtime/objc/categories.hpp"

namespace graft::objc {
namespace {

void gather(Declared& declared, Class cls, const TableLock& lock) {
  for (const Members* members : members_of(cls, lock)) {
    for (Protocol* protocol : members->protocols) {
      if (!std::ranges::contains(declared.protocols, protocol))
        declared.protocols.push_back(protocol);
    }
    declared.properties.append_range(members->instance.properties);
    declared.class_properties.append_range(members->meta.properties);
  }
  declared.conformance = ids_with_adopted(declared.protocols);
  declared.protocol_edition = protocol_edition.load(std::memory_order_relaxed);
  if (const ClassInfo* info = info_of(cls)) declared.ivars = info->ivars;
}

void exchange_declared(ClassInfo& info, Declared* fresh) noexcept {
  // Release pairs with known_declared.
  if (Declared* old = info.declared.exchange(fresh, std::memory_order_release))
    concurrent::retire(*old, sizeof *old);
}

}  // namespace

const Declared& make_declared(Class cls, std::unique_ptr<Declared>& own) {
  own = std::make_unique<Declared>();
  const TableLock lock;
  ClassInfo* info = info_of(cls);
  return core::in_scope([&]() -> const Declared& {
    // Acquire pairs with mark_defined. Until then the categories are left out.
    const bool is_defined = info != nullptr && info->is_defined.load(std::memory_order_acquire);
    if (is_defined) own->since = info->cls->since.load(std::memory_order_relaxed);
    gather(*own, cls, lock);
    // If the view has this commit, and is published, it has no later one that affects the class.
    if (!is_defined || own->since > current_view(runtime())) return *own;
    exchange_declared(*info, own.get());
    return *own.release();
  });
}

void forget_declared(ClassInfo& info, const TableLock& /*lock*/) noexcept {
  exchange_declared(info, nullptr);
}

}  // namespace graft::objc
