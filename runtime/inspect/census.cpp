// graft::inspect: copying classes and patches out of the registry.
#include <graft/inspect.hpp>

#include <algorithm>
#include <ranges>

#include <graft/runtime.hpp>

#include "runtime/dispatch/resolve.hpp"
#include "runtime/inspect/census.hpp"
#include "runtime/registry/registry.hpp"
#include "runtime/registry/search.hpp"

namespace graft {
namespace detail {
namespace {

PatchInfo patch_info(const AppliedPatch& patch) {
  PatchInfo info{std::string{patch.owner->name}, std::string{patch.owner->file}, {}, {}};
  for (const ClassPair* pair : patch.classes) info.classes.emplace_back(pair->name());
  for (const auto& list : patch.lists) {
    if (list->is_category) info.categories.emplace_back(list->holder->pair->name());
  }
  return info;
}

Census census_under_lock(const Registry& registry) {
  const CommitLock lock;
  Census census{View::published(lock), {}, {}};
  for (const AppliedPatch* patch : registry.patches(lock)) {
    census.patches.push_back(patch_info(*patch));
    census.classes.append_range(patch->classes);
  }
  return census;
}

/// With the methods that a receiver on `side` can find in it.
MethodListInfo list_info(const MethodList& list, Side side) {
  MethodListInfo info{
      std::string{list.holder->pair->name()}, std::string{list.owner->name}, list.is_category, {}};
  for (const Method* method : sorted_by_selector(list, Role::method)) {
    if (list.holder->side == side || method->flags.takes_any_self)
      info.methods.push_back(list.info(*method));
  }
  return info;
}

std::vector<MethodListInfo> search_order(const ClassNode& node, View view) {
  std::vector<MethodListInfo> order;
  for (Search search{node, view}; const MethodList* list = search.next_list();)
    order.push_back(list_info(*list, node.side));
  return order;
}

void add_adoptions(std::vector<std::string>& names, const MethodList& list) {
  for (const Adoption& adoption : list.adoptions() | std::views::reverse) {
    const std::string_view name = adoption.protocol->pair->name();
    if (!std::ranges::contains(names, name)) names.emplace_back(name);
  }
}

ClassInfo class_info(ClassPair& pair, View view) {
  const Shape& shape = pair.node(Side::instance).shape_in(view);
  ClassInfo info;
  info.name = pair.name();
  if (shape.superclass != nullptr) info.superclass = shape.superclass->pair->name();
  info.patch = shape.own().owner->name;
  info.state_type = pair.state.name();
  info.is_protocol = pair.is_protocol;
  info.inheritance = shape.inheritance;
  for (const Side side : detail::both_sides) {
    for (const MethodList* list : pair.node(side).shape_in(view).lists()) {
      (side == Side::meta ? info.class_lists : info.instance_lists)
          .push_back(list_info(*list, side));
      for (const Method* required : sorted_by_selector(*list, Role::requirement))
        info.requirements.push_back(list->info(*required));
      if (side == Side::instance) add_adoptions(info.protocols, *list);
    }
  }
  return info;
}

}  // namespace

Census take_census(const Registry& registry, const concurrent::Guard& /*guard*/) {
  Census census = census_under_lock(registry);
  std::ranges::sort(census.classes, {}, &Class::name);
  for (PatchInfo& patch : census.patches) {
    std::ranges::sort(patch.classes);
    auto& categories = patch.categories;  // Each side has named its class.
    std::ranges::sort(categories);
    categories.erase(std::ranges::unique(categories).begin(), categories.end());
  }
  return census;
}

std::vector<const Method*> sorted_by_selector(const MethodList& list, Role role) {
  std::vector<const Method*> methods;
  for (const Method& method : list.with_role(role)) methods.push_back(&method);
  std::ranges::sort(methods, {}, [](const Method* method) { return method->key->name(); });
  return methods;
}

}  // namespace detail

RuntimeSnapshot inspect(const Runtime& runtime) {
  const concurrent::Guard guard;
  detail::Census census = detail::take_census(detail::registry_of(runtime), guard);
  RuntimeSnapshot snapshot{census.view.version(), std::move(census.patches), {}, {}};
  for (detail::ClassPair* pair : census.classes) {
    (pair->is_protocol ? snapshot.protocols : snapshot.classes)
        .push_back(detail::class_info(*pair, census.view));
  }
  return snapshot;
}

ClassSnapshot inspect(const Class& subject) {
  using namespace detail;
  return in_scope([&] {
    ClassPair& pair = *Access::node(subject)->pair;
    const View view = view_of_living(pair.node(Side::instance));
    return ClassSnapshot{class_info(pair, view), view.version(), pair.is_removed_in(view),
                         search_order(pair.node(Side::instance), view),
                         search_order(pair.node(Side::meta), view)};
  });
}

}  // namespace graft
