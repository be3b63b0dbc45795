// The ready-made nil receiver. It uses nothing that a host could not.
#include <graft/forwarding.hpp>
#include <graft/runtime.hpp>

#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft {

Ref<Object> make_throwing_nil_receiver() {
  Patch patch{"throwing nil receiver"};
  patch.define("ThrowingNil").method(forward_invocation, [](Object& /*self*/, Invocation& call) {
    throw detail::error(ErrorCode::nil_receiver, "{} was sent as {}, but the receiver was nil",
                        detail::quoted(call.selector().name()), call.selector().signature());
  });
  Runtime runtime;  // The object keeps its methods after this has gone.
  runtime.apply(std::move(patch));
  return runtime.make<Object>("ThrowingNil");
}

}  // namespace graft
