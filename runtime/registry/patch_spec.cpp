#include "runtime/registry/patch_spec.hpp"

#include <algorithm>

#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft {

using detail::checked_name;
using detail::ClassSpec;
using detail::String;

namespace {

void require_kind(const ClassSpec& spec, ClassSpec::Kind kind, std::string_view member) {
  if (spec.kind == kind) return;
  throw detail::error(ErrorCode::invalid_argument, ".{} can only follow {}", member,
                      kind == ClassSpec::Kind::protocol ? "patch.protocol" : "patch.define");
}

}  // namespace

void detail::add_adoption(ClassSpec& spec, std::string_view protocol) {
  if (spec.protocols.size() == most_protocols) {
    throw error(ErrorCode::bad_hierarchy,
                "cannot adopt protocol {}: a class can have {} protocols at most", quoted(protocol),
                most_protocols);
  }
  spec.protocols.emplace_back(checked_name("protocol", protocol));
}

void detail::set_inheritance(ClassSpec& spec, Inheritance inheritance) {
  require_kind(spec, ClassSpec::Kind::definition, "inherit");
  spec.inheritance = inheritance;
}

void detail::add_method(ClassSpec& spec, Side side, const AnySelector* selector,
                        const MethodBinding& binding) {
  try {
    if (binding.flags.role == Role::on_initialize)
      require_kind(spec, ClassSpec::Kind::definition, "on_initialize");
    if (binding.flags.role == Role::requirement)
      require_kind(spec, ClassSpec::Kind::protocol, "require");
    std::shared_ptr<MethodSet>& methods = spec.methods(side);
    if (!methods) methods = make_counted<MethodSet>();
    if (binding.closure_owner != nullptr) *binding.closure_owner = methods;
    methods->add(selector != nullptr ? &selector->key() : nullptr, binding);
  } catch (...) {
    if (binding.destroy_closure != nullptr) binding.destroy_closure(binding.closure);
    throw;
  }
}

void detail::PatchSpec::sort_methods() {
  for (auto* specs : {&classes, &categories}) {
    for (auto& [class_name, spec] : *specs) {
      for (const Side side : both_sides) {
        if (const Method* twice = spec.methods(side) ? spec.methods(side)->sort() : nullptr) {
          throw error(ErrorCode::duplicate_method, "{}: {} is given twice; keep one", describe(),
                      twice->key != nullptr
                          ? describe_method(side, class_name, twice->key->name())
                          : fmt::format("a hook of class {}", quoted(class_name)));
        }
      }
    }
  }
}

Patch::Patch(std::string_view name) : spec_(std::make_unique<detail::PatchSpec>()) {
  spec_->name = checked_name("patch", name);
}

Patch::Patch(Patch&& other) noexcept = default;
Patch& Patch::operator=(Patch&& other) noexcept = default;
Patch::~Patch() = default;

detail::PatchSpec& Patch::spec() {
  return const_cast<detail::PatchSpec&>(std::as_const(*this).spec());
}

const detail::PatchSpec& Patch::spec() const {
  if (!spec_) {
    throw Error{ErrorCode::invalid_argument,
                "this patch was moved from, or applied already; build it again"};
  }
  return *spec_;
}

std::string_view Patch::name() const { return spec().name; }

Patch& Patch::above(std::string_view other) {
  spec().above.emplace_back(checked_name("patch", other));
  return *this;
}

Patch& Patch::below(std::string_view other) {
  spec().below.emplace_back(checked_name("patch", other));
  return *this;
}

Patch& Patch::strict() {
  spec().is_strict = true;
  return *this;
}

ClassSpec& Patch::add_class(std::string_view name, std::string_view superclass,
                            const detail::StateType& state, bool is_protocol) {
  ClassSpec fresh;
  fresh.kind = is_protocol ? ClassSpec::Kind::protocol : ClassSpec::Kind::definition;
  if (!superclass.empty()) fresh.superclass = checked_name("class", superclass);
  fresh.states.push_back(&state);
  const auto [place, is_new] =
      spec().classes.emplace(checked_name("class", name), std::move(fresh));
  if (!is_new) {
    throw detail::error(ErrorCode::duplicate_class, "{}: class {} is defined twice; keep one",
                        spec().describe(), detail::quoted(name));
  }
  return place->second;
}

ClassSpec& Patch::add_category(std::string_view name, const detail::StateType& state) {
  ClassSpec& category = spec().categories[String{checked_name("class", name)}];
  if (std::ranges::find(category.states, &state) == category.states.end())
    category.states.push_back(&state);
  return category;
}

}  // namespace graft
