#include "runtime/registry/method_set.hpp"

#include <tuple>

#include "runtime/registry/view.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

constexpr std::uint32_t most_resources = (1U << 24U) - 1;
constexpr MethodFlags invoker_flags = flags_for(Role::invoker);

/// Invokers go by signature, and the rest by name.
auto sort_key(const Method& method) noexcept {
  const Role role = method.flags.role;
  return std::tuple{role, role == Role::invoker
                              ? reinterpret_cast<std::uintptr_t>(method.key->space)
                              : method.name};
}

}  // namespace

MethodSet::~MethodSet() {
  if (resources_.empty()) return;
  clean_up_in_scope([this] {
    for (const Resource& resource : resources_) {
      if (resource.destroy_closure != nullptr) resource.destroy_closure(resource.closure);
      if (resource.code != nullptr) resource.code->drop();
    }
  });
}

void MethodSet::add(const SelectorKey* key, const MethodBinding& binding) {
  if (resources_.size() == most_resources) {
    throw error(ErrorCode::invalid_argument, "a patch can give one class {} methods at most",
                most_resources);
  }
  // With room for both, nothing can fail once the closure is taken over.
  if (methods_.capacity() < methods_.size() + 2) methods_.reserve((2 * methods_.size()) + 2);
  Method method{key != nullptr ? key->name_id : 0, binding.flags, 0, key, binding.imp};
  if (binding.closure != nullptr || binding.code != nullptr) {
    resources_.push_back({binding.closure, binding.destroy_closure, binding.code});
    method.resource = static_cast<std::uint32_t>(resources_.size()) & most_resources;
    if (binding.code != nullptr) binding.code->add();
  }
  methods_.push_back(method);
  if (binding.invoker != nullptr) {
    methods_.push_back(Method{0, invoker_flags, 0, key, reinterpret_cast<Imp>(binding.invoker)});
  }
}

const Method* MethodSet::sort() {
  std::ranges::sort(methods_, {}, sort_key);
  // Any invoker for a signature will do, and it does no harm to require a method twice.
  const auto repeats = std::ranges::unique(methods_, [](const Method& one, const Method& other) {
    return sort_key(one) == sort_key(other) &&
           (one.flags.role == Role::invoker ||
            (one.flags.role == Role::requirement && one.key == other.key));
  });
  methods_ = Vector<Method>(methods_.begin(), repeats.begin());
  const auto twice = std::ranges::adjacent_find(methods_, {}, sort_key);
  return twice != methods_.end() ? &*twice : nullptr;
}

std::shared_ptr<const MethodSet> MethodSet::copy_with(const MethodSet* original,
                                                      const SelectorKey& key,
                                                      const MethodBinding& binding) {
  const auto copy = make_counted<MethodSet>();
  Vector<Method>& methods = copy->methods_;
  if (original != nullptr) {
    methods.reserve(original->methods_.size() + 2);
    copy->resources_.reserve(original->resources_.size() + 1);
    methods = original->methods_;
    copy->resources_ = original->resources_;
  }
  copy->add(&key, binding);
  Method added = methods.back();
  methods.pop_back();
  const auto place = std::ranges::lower_bound(methods, sort_key(added), {}, sort_key);
  if (place == methods.end() || sort_key(*place) != sort_key(added)) {
    methods.insert(place, added);
    return copy;
  }
  if (place->resource != 0 && added.resource != 0) {  // So that repeating this does not grow.
    added.resource = place->resource;
    copy->resources_[added.resource - 1] = copy->resources_.back();
    copy->resources_.pop_back();
  }
  *place = added;
  return copy;
}

Invoker MethodSet::invoker_of(const Method& method) const noexcept {
  const Method wanted{0, invoker_flags, 0, method.key, nullptr};
  return reinterpret_cast<Invoker>(
      std::ranges::lower_bound(methods_, sort_key(wanted), {}, sort_key)->imp);
}

}  // namespace graft::detail
