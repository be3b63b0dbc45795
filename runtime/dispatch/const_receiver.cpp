#include "runtime/dispatch/const_receiver.hpp"

#include <graft/detail/missed_send.hpp>
#include <graft/detail/receiver.hpp>
#include <graft/forwarding.hpp>

#include "runtime/dispatch/resolve.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/search.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {

void require_const_selector(const SelectorKey& selector) {
  if (selector.get_qualifiers().is_const) return;
  throw error(ErrorCode::signature_mismatch,
              "{} is {}, and a const receiver accepts only const selectors; declare the selector "
              "const, or send to a non-const receiver",
              quoted(selector.name()), selector.signature());
}

void require_const_forwarding_methods(const Object& receiver, std::string_view selector_name) {
  const ClassNode& node = node_of(receiver, selector_name);
  for (const SelectorKey* handler : {&forwarding_target.key(), &forward_invocation.key()}) {
    Search search{node, view_of_living(node)};
    while (const Found found = search.next(handler->name_id)) {
      if (!found.method->flags.takes_const_self) {
        throw error(ErrorCode::signature_mismatch,
                    "{} was sent to a const receiver and must be forwarded, but {} from {} takes a "
                    "non-const self; declare it as `const State& self`, or send to a non-const "
                    "receiver",
                    node.describe(selector_name), found.list->describe(*found.method),
                    found.list->owner->describe());
      }
      if (!found.method->flags.takes_next) break;
    }
  }
}

void require_const_forwarding(const Object* receiver, const AnySelector& selector) {
  if (receiver == nullptr || resolve(receiver, selector).imp != nullptr) return;
  const ClassNode& node = node_of(*receiver, selector.name());
  if (!Search{node, view_of_living(node)}.next(selector.key().name_id))
    require_const_forwarding_methods(*receiver, selector.name());
}

}  // namespace graft::detail
