// What the slow paths have in common.
#pragma once

#include <string_view>

#include "runtime/dispatch/thread_view.hpp"
#include "runtime/registry/class_node.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

/// The class or metaclass that `receiver`'s messages go to. Throws `foreign_object`.
const ClassNode& node_of(const Object& receiver, std::string_view selector);

[[noreturn]] GRAFT_API void throw_dead(const ClassNode& node);

/// As `view_with`, but throws `unknown_class` if the class is dead.
inline View view_of_living(const ClassNode& node) {
  if (Access::since(*node.record).load(std::memory_order_relaxed) == never) [[unlikely]]
    throw_dead(node);
  return view_with(*node.pair);
}

}  // namespace graft::detail
