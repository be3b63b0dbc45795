#include <algorithm>
#include <string>

#include "runtime/objects/state_store.hpp"
#include "runtime/registry/applied_state.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/patch_spec.hpp"
#include "runtime/registry/state_type.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {

/// What a handle points to. Nothing in it points into a plugin.
struct StateDeclaration {
  struct Type {
    [[nodiscard]] std::string describe() const {
      return fmt::format("{} {} ({})", name,
                         kind == StateKind::per_object ? "for each object" : "for the patch",
                         detail::describe(layout));
    }
    bool operator==(const Type&) const = default;

    StateKind kind;
    String name;
    StateType::Layout layout;
  };

  [[nodiscard]] std::string describe() const {
    return fmt::format("state {} of patch {}", quoted(name), quoted(patch));
  }

  concurrent::Atomic<StateStore*> store{nullptr};  // Set once, by the commit.
  std::shared_ptr<StateStore> store_memory;        // Does not keep it open.
  String patch;
  String name;
  Type type;
};

namespace {

[[noreturn, gnu::noinline]] void throw_no_scope(const StateDeclaration& state) {
  throw error(ErrorCode::no_scope,
              "{} was used outside a scope; open a graft::Scope on this thread first",
              state.describe());
}

/// Null unless the thread may use the store until its scope ends.
[[gnu::always_inline]] inline StateStore* open_store(const StateDeclaration& state,
                                                     const Object* object) {
  if (context.view == no_view) [[unlikely]]
    throw_no_scope(state);
  if (object != nullptr) require_made(*object);
  // Acquire pairs with `publish`, for a handle that is used by other code than the patch's methods.
  StateStore* store = state.store.load(std::memory_order_acquire);
  return store != nullptr && store->is_open() ? store : nullptr;
}

}  // namespace

DeclaredState declare_state(PatchSpec& patch, std::string_view name, StateKind kind,
                            const StateLayout& layout) {
  const auto fresh = make_counted<StateDeclaration>();
  fresh->patch = patch.name;
  fresh->name = checked_name("state", name);
  fresh->type = {kind,
                 String{demangled(layout.type->name())},
                 {layout.size, layout.alignment, layout.version}};
  const auto& declared = patch.named_state.try_emplace(fresh->name, fresh).first->second;
  if (declared->type != fresh->type) {
    throw error(ErrorCode::state_mismatch, "{} is declared as {} and as {}; give each its own name",
                fresh->describe(), declared->type.describe(), fresh->type.describe());
  }
  return declared;
}

void* find_value(const StateDeclaration& state, const Object* object) {
  const StateStore* store = open_store(state, object);
  return store != nullptr ? store->find(object) : nullptr;
}

void* make_value(const StateDeclaration& state, const Object* object, const ValueRecipe& recipe) {
  if (StateStore* store = open_store(state, object)) return store->make(object, recipe);
  throw error(ErrorCode::no_state, "{} {}", state.describe(),
              state.store.load(std::memory_order_relaxed) == nullptr
                  ? "was used before that patch was committed; apply it first"
                  : "has gone, since the patch was removed or no longer declares it; use `find` in "
                    "code that can run after that");
}

void AppliedState::plan(const PatchSpec& patch, const AppliedState* replaced) {
  entries_.reserve(patch.named_state.size());
  for (const auto& [name, declaration] : patch.named_state) {
    const StateDeclaration::Type& type = declaration->type;
    const Entry* old = replaced != nullptr ? replaced->find(name) : nullptr;
    if (old != nullptr && old->declaration->type != type) {
      throw error(
          ErrorCode::state_mismatch,
          "{} declares state {} as {}, but the applied version has it as {}; keep the type, "
          "or start afresh under another name or with a remove and an apply",
          patch.describe(), quoted(name), type.describe(), old->declaration->type.describe());
    }
    entries_.push_back(
        {declaration, old != nullptr ? old->open_store
                                     : StateStore::open(type.layout.size, type.layout.alignment)});
  }
}

void AppliedState::publish() noexcept {
  for (const auto& [declaration, store] : entries_) {
    declaration->store_memory = store->weak_from_this().lock();
    declaration->store.store(store.get(), std::memory_order_release);
  }
}

Vector<std::string_view> AppliedState::get_names() const {
  Vector<std::string_view> names;
  for (const Entry& entry : entries_) names.emplace_back(entry.declaration->name);
  return names;
}

const AppliedState::Entry* AppliedState::find(std::string_view name) const noexcept {
  const auto name_of = [](const Entry& entry) -> std::string_view {
    return entry.declaration->name;
  };
  const auto found = std::ranges::lower_bound(entries_, name, {}, name_of);
  return found != entries_.end() && name_of(*found) == name ? &*found : nullptr;
}

}  // namespace graft::detail
