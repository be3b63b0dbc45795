#include "runtime/commit/amend.hpp"

#include <algorithm>

#include <graft/runtime.hpp>

#include "runtime/commit/commit.hpp"
#include "runtime/commit/draft.hpp"
#include "runtime/commit/watcher.hpp"
#include "runtime/registry/log.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

/// The new lists until the commit is published, and from then on the old ones.
struct Substitutes final : concurrent::Retirable, concurrent::Allocated {
  void reclaim() noexcept override { delete this; }

  Vector<std::pair<SharedList*, SharedList>> lists;  // Each with its place in its patch.
};

SharedList& place_of(const MethodList& list, Draft& draft) {
  const Registry::PatchSlot& patch =
      draft.registry.patch_slot(draft.patch_names.emplace_back(list.owner->name), draft.lock);
  if (patch) {
    const auto place = std::ranges::find(patch->lists, &list, &SharedList::get);
    if (place != patch->lists.end()) return *place;
  }
  throw error(ErrorCode::unknown_patch,
              "{} is not applied to this runtime, so class {} cannot change",
              list.owner->describe(), quoted(list.holder->pair->name()));
}

void require_applied(const ClassNode* above, const ClassNode& heir, View view) {
  if (above == nullptr || !above->pair->is_removed_in(view)) return;
  throw error(ErrorCode::unknown_class, "class {} cannot inherit from {} {}: it was removed",
              quoted(heir.pair->name()), above->pair->kind(), quoted(above->pair->name()));
}

void plan_amendment(const Amendments::OfList& amended, Draft& draft, Substitutes& substitutes) {
  const MethodList& old = *amended.old;
  const SharedList fresh =
      (new MethodList{amended.methods, old.owner, *old.holder, old.is_category, amended.protocols})
          ->share();
  // Acquire pairs with the hook's return. If it is still running, it will be called once more.
  fresh->awaits_initialization.store(old.awaits_initialization.load(std::memory_order_acquire),
                                     std::memory_order_relaxed);
  substitutes.lists.emplace_back(&place_of(old, draft), fresh->share());
  require_applied(amended.superclass, *old.holder, draft.before());
  for (const ClassNode* protocol : amended.protocols)
    require_applied(protocol, *old.holder, draft.before());

  Edit& edit = draft.edit(*old.holder);
  edit.is_amendment = true;
  edit.dropped.push_back(&old);
  edit.changed_names.append_range(amended.names);
  if (old.is_category) {
    edit.added.push_back(fresh.get());
  } else {
    edit.own = fresh.get();
    edit.superclass = amended.superclass;
    edit.inheritance = amended.inheritance;
  }
}

void commit_amendments(Amendments& amendments, Draft& draft) {
  auto substitutes = std::make_unique<Substitutes>();
  for (const Amendments::OfList& amended : amendments.lists)
    plan_amendment(amended, draft, *substitutes);
  plan_shapes(draft);
  require_no_conflict(draft);
  publish_watched(draft);

  std::size_t bytes = 0;
  for (auto& [place, list] : substitutes->lists) {
    place->swap(list);
    bytes += unlink_list(*list);
    link_list(**place);
  }
  concurrent::retire(*substitutes.release(), bytes);
}

}  // namespace

Amendments::OfList& Amendments::of(const MethodList& list) {
  const auto known = std::ranges::find(lists, &list, &OfList::old);
  if (known != lists.end()) return *known;
  const Shape& shape = list.holder->shape_in(view);
  OfList copy{&list, list.shared_set(), {}, shape.superclass, shape.inheritance, {}};
  for (const Adoption& adoption : list.adoptions()) copy.protocols.push_back(adoption.protocol);
  return lists.emplace_back(std::move(copy));
}

void Amendments::set_method(const MethodList& list, const SelectorKey& key,
                            const MethodBinding& binding) {
  OfList& amended = of(list);
  amended.methods = MethodSet::copy_with(amended.methods.get(), key, binding);
  amended.names.push_back(key.name_id);
}

void amend(Runtime& runtime, const std::function<void(Amendments&)>& collect) {
  Version version = 0;
  std::string_view first_class;
  const auto subject = [&] { return "amend class " + quoted(first_class); };
  try {
    const CommitLock lock;
    Amendments amendments{View::published(lock)};
    collect(amendments);
    if (amendments.lists.empty()) return;
    first_class = amendments.lists.front().old->holder->pair->name();
    Draft draft{const_cast<Registry&>(registry_of(runtime)), lock};
    commit_amendments(amendments, draft);
    version = draft.version;
  } catch (const Error& refusal) {
    if (!first_class.empty()) note_refusal(refusal, subject);
    throw;
  }
  log(LogTopic::commit, [&] { return fmt::format("version {}: {}", version, subject()); });
}

}  // namespace graft::detail
