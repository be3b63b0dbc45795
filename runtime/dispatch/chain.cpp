#include "runtime/dispatch/chain.hpp"

#include <new>

#include "runtime/dispatch/thread_view.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {
namespace {

/// Calls `visit(caller, found)` for `found` and for each `next` that can be reached from it.
template <class Visit>
void for_each_link(const MethodList* caller, const SelectorKey& selector, Found found, Search below,
                   Visit visit) {
  for (;; found = below.next(selector.name_id)) {
    if (found && !is_callable_as(*found.list, *found.method, selector)) found = {};
    visit(caller, found);
    if (!found || !found.method->flags.takes_next) return;
    caller = found.list;
  }
}

}  // namespace

void require_scope(std::string_view selector) {
  if (context.view != no_view) return;
  throw error(ErrorCode::no_scope,
              "{} was sent outside a scope; open a graft::Scope on this thread first",
              quoted(selector));
}

void require_signature(const ClassNode& receiver, const SelectorKey& selector, Found found) {
  if (is_callable_as(*found.list, *found.method, selector)) return;
  throw error(ErrorCode::signature_mismatch,
              "{} was sent as {}, but the method from {} is {}; declare the selector once, in a "
              "header that both use",
              receiver.describe(selector.name()), selector.signature(),
              found.list->owner->describe(), found.method->key->signature());
}

OwnedChain make_chain(const MethodList* caller, const SelectorKey& selector, Found first,
                      const Search& below) {
  std::size_t length = 0;
  for_each_link(caller, selector, first, below, [&](const MethodList*, Found) { ++length; });

  auto* links = static_cast<Link*>(concurrent::allocate(length * sizeof(Link)));
  OwnedChain chain{links};
  for_each_link(caller, selector, first, below, [&](const MethodList* above, Found found) {
    Link& link = *new (links++) Link{{}, nullptr, above, &selector};
    if (!found) return;
    const Callable method = callable(*found.list, *found.method, selector);
    link.imp = method.imp;
    link.list = found.list;
    link.frame.closure = method.closure;
    if (found.method->flags.takes_next) link.frame.next = links;
  });
  return chain;
}

OwnedChain resolve_next(const Object& self, const Link& link, Version view_at_entry,
                        TemporaryView& call_view) {
  const MethodList& caller = *link.caller;
  const SelectorKey& selector = *link.selector;
  require_scope(selector.name());

  const ClassNode& receiver = *Access::node(*Access::isa(self));
  const bool is_same_view = view_at_entry == get_newest_visible_version();
  call_view.advance_to(get_temporary_version(*receiver.pair));
  Search search{receiver, view_with(*receiver.pair)};
  search.skip_past(caller, Search{receiver, get_earlier_view(*receiver.pair, view_at_entry)});
  const Found below = search.next(selector.name_id);
  // In the same view, a chain lacks a fitting method only if the flags of its search left it out.
  if (!below || (is_same_view && is_callable_as(*below.list, *below.method, selector))) {
    throw error(ErrorCode::no_next_method, "{} from {} called next, but for {} nothing is under it",
                caller.holder->describe(selector.name()), caller.owner->describe(),
                receiver.describe(selector.name()));
  }
  require_signature(receiver, selector, below);
  return make_chain(&caller, selector, below, search);
}

}  // namespace graft::detail
