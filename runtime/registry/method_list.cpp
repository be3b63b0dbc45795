#include "runtime/registry/method_list.hpp"

#include <fmt/format.h>

#include "runtime/registry/class_node.hpp"
#include "runtime/registry/names.hpp"

namespace graft::detail {

std::string describe_patch(std::string_view name, std::string_view file) {
  return file.empty() ? fmt::format("patch {}", quoted(name))
                      : fmt::format("patch {} (file {})", quoted(name), quoted(file));
}

std::string describe_method(Side side, std::string_view class_name, std::string_view selector) {
  return fmt::format("{}[{} {}]", side == Side::meta ? '+' : '-', class_name, selector);
}

std::string Owner::describe() const { return describe_patch(name, file); }

MethodList::MethodList(std::shared_ptr<const MethodSet> set, std::shared_ptr<const Owner> patch,
                       ClassNode& node, bool category, std::span<ClassNode* const> protocols)
    : set_(std::move(set)), is_category(category), holder(&node), owner(std::move(patch)) {
  const std::span<const Method> sorted = with_role(Role::method);

  method_count_ = static_cast<std::uint32_t>(sorted.size());
  for (const Method& method : sorted) filter_.add(NameProbe{method.name});
  awaits_initialization.store(!with_role(Role::on_initialize).empty(), std::memory_order_relaxed);

  if (!protocols.empty())
    adoptions_ = concurrent::StdAllocator<Adoption>{}.allocate(protocols.size());
  for (ClassNode* protocol : protocols)
    new (adoptions_ + adoption_count_++) Adoption{{}, protocol, this};
  retain(*holder->pair);
}

MethodList::~MethodList() {
  if (adoptions_ != nullptr) concurrent::allocator().free(adoptions_);
  release(*holder->pair);
}

void ReleaseList::operator()(const MethodList* list) const noexcept {
  // Each holder's release pairs with the last one's acquire: no use comes after the free.
  if (list->holders_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete list;
}

std::string MethodList::describe(const Method& method) const {
  return holder->describe(method.key->name());
}

MethodInfo MethodList::info(const Method& method) const {
  return {.class_name = std::string{holder->pair->name()},
          .selector = std::string{method.key->name()},
          .signature = std::string{method.key->signature()},
          .patch = std::string{owner->name},
          .is_class_method = holder->side == Side::meta,
          .is_in_category = is_category,
          .is_in_protocol = holder->pair->is_protocol,
          .is_override = method.flags.must_override};
}

}  // namespace graft::detail
