// Which methods are overridden, for all of them at once.
#pragma once

#include <span>
#include <unordered_map>

#include "runtime/registry/class_node.hpp"

namespace graft::detail {

/// What lies directly above a method in some class's search order.
struct Overriders {
  const MethodList* category = nullptr;  // Of the method's own class, so that it never wins.
  const MethodList* heir = nullptr;      // The first of another class or protocol.
  bool has_more_heirs = false;
};

using Overridden = std::unordered_map<const Method*, Overriders>;

/// `classes` holds the superclass of each of them. It visits each method once, and a protocol's
/// once more for each class that adopts it.
Overridden find_overridden(std::span<ClassPair* const> classes, View view);

}  // namespace graft::detail
