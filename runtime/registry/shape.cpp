#include "runtime/registry/shape.hpp"

#include <algorithm>

#include "runtime/registry/class_node.hpp"

namespace graft::detail {

Shape Shape::copy() const {
  return {{},         0,          nullptr,
          superclass, array,      extras ? std::make_unique<ShapeExtras>(*extras) : nullptr,
          count,      inheritance};
}

ShapeExtras& Shape::ensure_extras() {
  if (!extras) extras = std::make_unique<ShapeExtras>();
  return *extras;
}

bool Shape::has_protocol(const ClassNode& protocol) const noexcept {
  return std::ranges::any_of(protocol_classes(), [&](const ClassNode* adopted) {
    return adopted->record == protocol.record;
  });
}

}  // namespace graft::detail
