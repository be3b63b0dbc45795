// The hooks that run before a class's first message.
#pragma once

#include "runtime/dispatch/thread_view.hpp"
#include "runtime/registry/class_node.hpp"

namespace graft::detail {

/// Calls one of `list`'s hooks with its class. The thread is in a scope.
void run_hook(const MethodList& list, const Method& hook);

/// Whether the class's own on_initialize hook has yet to return.
inline bool awaits_initialization(const Shape& instance_side) noexcept {
  const MethodList* own = instance_side.extras ? instance_side.extras->initializer : nullptr;
  // Acquire pairs with the release when a hook returns: all that it did is visible.
  return own != nullptr && own->awaits_initialization.load(std::memory_order_acquire);
}

/// Whether all hooks of `pair` and its superclasses have returned.
inline bool is_initialized(ClassPair& pair, View view) noexcept {
  for (const ClassNode* level = &pair.node(Side::instance); level != nullptr;) {
    const Shape& shape = level->shape_in(view);
    if (awaits_initialization(shape)) return false;
    level = shape.superclass;
  }
  return true;
}

bool run_initializers(ClassPair& pair);

/// Runs, or waits for, the on_initialize hooks of `pair` and its superclasses, superclass first.
/// Returns false if one is still running: further up this thread's stack, or on a thread that is
/// waiting for this one. The message then goes ahead, and must not be cached for others.
///
/// The thread's view has the class, and a hook's commit advances it. Throws what a hook throws.
inline bool initialize(ClassPair& pair) {
  return is_initialized(pair, view_with(pair)) || run_initializers(pair);
}

}  // namespace graft::detail
