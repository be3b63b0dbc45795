// What a class and its categories declare, in a form that introspection reads with no lock.
//
// A class keeps a summary from the first time that it is asked. It is made and replaced under the
// table lock, read under a pin, and retired. It holds for the class's `since` at that time, and
// until a protocol changes. A scope that lacks that commit makes its own each time.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/retire.hpp>

#include "runtime/objc/classes.hpp"
#include "runtime/objc/protocols.hpp"

namespace graft::objc {

/// Without what the class inherits.
struct Declared final : concurrent::Retirable {
  [[nodiscard]] const std::vector<objc_property_t>& properties_of(Side side) const noexcept {
    return side == Side::meta ? class_properties : properties;
  }

  Version since = 0;
  std::uint64_t protocol_edition = 0;
  std::vector<Protocol*> protocols;
  std::vector<ProtocolId> conformance;  // Those, and all that they adopt.
  std::vector<objc_property_t> properties;
  std::vector<objc_property_t> class_properties;
  std::vector<Ivar> ivars;

 private:
  void reclaim() noexcept override { delete this; }
};

/// Null if it has to be made. The thread is pinned.
inline const Declared* known_declared(Class cls) noexcept {
  const ClassInfo* info = info_of(cls);
  // Acquire pairs with make_declared: the summary is complete.
  const Declared* summary =
      info != nullptr ? info->declared.load(std::memory_order_acquire) : nullptr;
  if (summary == nullptr) return nullptr;
  const Version since = info->cls->since.load(std::memory_order_relaxed);
  return summary->since == since && !is_too_new(since) &&
                 summary->protocol_edition == protocol_edition.load(std::memory_order_relaxed)
             ? summary
             : nullptr;
}

/// It lasts while the thread stays pinned. One that the class cannot keep is left in `own`.
const Declared& make_declared(Class cls, std::unique_ptr<Declared>& own);

/// Returns `read(declared)`. Nil declares nothing.
template <class Read>
auto with_declared(Class cls, Read read) {
  const concurrent::detail::Pin pin;
  if (const Declared* summary = known_declared(cls)) [[likely]]
    return read(*summary);
  std::unique_ptr<Declared> own;
  return read(make_declared(cls, own));
}

/// After a change to the class's declarations that is no commit.
void forget_declared(ClassInfo& info, const TableLock& lock) noexcept;

}  // namespace graft::objc
