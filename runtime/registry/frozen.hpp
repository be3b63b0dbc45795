// A removed class's chain as it was, out of the reach of later commits.
#pragma once

#include <memory>

#include "runtime/registry/class_node.hpp"
#include "runtime/registry/patch_spec.hpp"

namespace graft::detail {

/// A copy of one side of one class. It owns its lists, and the copies that it inherits from.
struct FrozenNode {
  ClassNode node;
  Shape shape;
  Vector<SharedList> lists;
  Vector<std::shared_ptr<const FrozenNode>> inherited;
};

/// Copies each class once, however many of a commit's removed classes inherit from it.
class Freezer {
 public:
  explicit Freezer(View view) noexcept : view_(view) {}

  std::shared_ptr<FrozenNode> freeze(ClassNode& original);

 private:
  View view_;
  Map<const ClassNode*, std::shared_ptr<FrozenNode>> copies_;
};

}  // namespace graft::detail
