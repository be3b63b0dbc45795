// The steps of a change.
#include <graft/change.hpp>

#include "runtime/registry/names.hpp"
#include "runtime/registry/patch_spec.hpp"

namespace graft {

Change& Change::add(Action action, Patch patch) {
  patch.spec().sort_methods();
  detail::String name{patch.name()};
  steps_.push_back({action, std::move(name), std::move(patch)});
  return *this;
}

Change& Change::apply(Patch patch) & { return add(Action::apply, std::move(patch)); }

Change& Change::replace(Patch patch) & { return add(Action::replace, std::move(patch)); }

Change& Change::remove(std::string_view name) & {
  steps_.push_back(
      {Action::remove, detail::String{detail::checked_name("patch", name)}, std::nullopt});
  return *this;
}

}  // namespace graft
