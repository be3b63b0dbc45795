#include "runtime/registry/frozen.hpp"

namespace graft::detail {

std::shared_ptr<FrozenNode> Freezer::freeze(ClassNode& original) {
  std::shared_ptr<FrozenNode>& known = copies_[&original];
  if (known) return known;

  const Shape& shape = original.shape_in(view_);
  auto copy = make_counted<FrozenNode>();
  copy->node.record = original.record;
  copy->node.pair = original.pair;
  copy->node.side = original.side;
  copy->node.shape.store(&copy->shape, std::memory_order_relaxed);
  copy->shape = shape.copy();
  for (const MethodList* list : shape.lists()) copy->lists.push_back(list->share());

  const auto redirect = [&](ClassNode*& inherited) {
    const std::shared_ptr<FrozenNode> frozen = freeze(*inherited);
    copy->inherited.push_back(frozen);
    inherited = &frozen->node;
  };
  if (shape.superclass != nullptr) redirect(copy->shape.superclass);
  if (shape.extras) std::ranges::for_each(copy->shape.extras->protocols, redirect);
  return known = copy;
}

}  // namespace graft::detail
