#include "runtime/dispatch/route.hpp"

#include <graft/send.hpp>

#include "runtime/dispatch/resolve.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft {

const Selector<Ref<Object>(const AnySelector&)> forwarding_target{"forwarding_target"};
const Selector<void(Invocation&)> forward_invocation{"forward_invocation"};

namespace detail {

void throw_forwarding_loop(std::string_view message) {
  throw error(ErrorCode::unknown_selector,
              "{} was forwarded {} times and found no method; the forwarding targets form a loop",
              message, most_hops);
}

const ClassNode& enter_receiver_class(Route& route, std::string_view selector) {
  const ClassNode& node = node_of(*route.receiver, selector);
  route.view.advance_to(get_temporary_version(*node.pair));
  return node;
}

bool follow_forwarding_target(Route& route, const AnySelector& selector, std::size_t hops) {
  const Target asker = resolve(route.receiver, forwarding_target);
  if (asker.imp == nullptr) return false;
  auto other = call<Ref<Object>, const AnySelector&>(asker, route.receiver, selector);
  if (!other || other.get() == route.receiver) return false;
  if (hops == most_hops)
    throw_forwarding_loop(node_of(*route.receiver, selector.name()).describe(selector.name()));
  route.receiver = other.get();
  route.keeps_receiver = std::move(other);
  return true;
}

Route find_route(Object* receiver, const AnySelector& selector) {
  Route route;
  route.receiver = first_receiver(receiver, selector.key().name());
  if (route.receiver == nullptr) return route;
  std::size_t hops = 0;
  do {
    enter_receiver_class(route, selector.name());
    route.target = resolve(route.receiver, selector);
    if (route.target.imp != nullptr) return route;
  } while (follow_forwarding_target(route, selector, hops++));

  route.target = resolve(route.receiver, forward_invocation);
  route.is_invocation = true;
  if (route.target.imp != nullptr) return route;
  throw error(ErrorCode::unknown_selector,
              "{} was sent as {}{}, but the class has no such method; check the name, or apply the "
              "patch that adds it first",
              node_of(*route.receiver, selector.name()).describe(selector.name()),
              selector.signature(),
              receiver == nullptr ? " to nil, and so to the nil receiver" : "");
}

void throw_no_zero(const AnySelector& selector, bool was_nil) {
  throw error(
      ErrorCode::nil_result, "{} was {}, and the result of {} has no zero value; {}",
      quoted(selector.name()), was_nil ? "sent to nil" : "forwarded and got no result",
      selector.signature(),
      was_nil ? "check the receiver first" : "set a result on the invocation, or send it on");
}

void throw_immovable_result(const AnySelector& selector) {
  throw error(
      ErrorCode::signature_mismatch,
      "an invocation of {} cannot be sent on, since the result of {} cannot be moved; forward it "
      "with forwarding_target",
      quoted(selector.name()), selector.signature());
}

}  // namespace detail
}  // namespace graft
