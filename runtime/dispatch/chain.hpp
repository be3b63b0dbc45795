// Chains: the methods that `next` reaches, resolved ahead of the call.
#pragma once

#include <graft/next.hpp>

#include "runtime/registry/cache.hpp"
#include "runtime/registry/front_end.hpp"
#include "runtime/registry/search.hpp"

namespace graft::detail {

/// A chain that starts with `first`, or with an end if that is nothing. `below` stands just after
/// it, and `caller` holds the method that will call it, if one does.
GRAFT_API OwnedChain make_chain(const MethodList* caller, const SelectorKey& selector, Found first,
                                const Search& below);

/// What a cache holds for `found`, which can be called as `selector`. `below` stands just after it.
inline Answer answer_with(Found found, const SelectorKey& selector, Search& below) {
  const Callable method = callable(*found.list, *found.method, selector);
  Answer answer{method.imp, method.closure, nullptr};
  if (found.method->flags.takes_next && !selector.is_foreign) {
    const Found first = below.next(selector.name_id);
    answer.chain = make_chain(found.list, selector, first, below);
  }
  return answer;
}

/// Throws `no_scope` outside a scope.
void require_scope(std::string_view selector);

/// Throws `signature_mismatch` unless the method can be called as `selector`.
void require_signature(const ClassNode& receiver, const SelectorKey& selector, Found found);

}  // namespace graft::detail
