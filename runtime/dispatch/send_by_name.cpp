// A send whose selector and types are known only at run time.
#include <graft/detail/value_call.hpp>
#include <graft/send.hpp>
#include <graft/value.hpp>

#include "runtime/dispatch/const_receiver.hpp"
#include "runtime/dispatch/resolve.hpp"
#include "runtime/dispatch/route.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/search.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace {

using Values = std::span<const Value>;

class NamedInvocation final : public Invocation {
 public:
  static Value run(detail::Target handler, Object* receiver, std::string_view name, Values values,
                   detail::Receiver original_receiver) {
    const AnySelector selector = original_receiver.is_const()
                                     ? AnySelector{Selector<Value(Values) const>{name}}
                                     : AnySelector{Selector<Value(Values)>{name}};
    Slot argument{detail::address_of(values), &detail::type_tag<Values>(), false, false};
    Room room{};
    NamedInvocation invocation{selector, original_receiver.get() == nullptr, argument, room};
    detail::call<void, Invocation&>(handler, receiver, invocation);
    return invocation.has_result() ? std::move(invocation.result<Value>()) : Value{};
  }

 private:
  using Room = detail::ResultRoom<Value>;

  NamedInvocation(const AnySelector& selector, bool was_nil, Slot& argument, Room& room) noexcept
      : Invocation(selector, was_nil, {&argument, 1}, {0, &detail::type_tag<Value>(), false, false},
                   {&relay<Object>, &Room::destroy, room.bytes.data(), &relay<const Object>}) {}

  template <class Target>
  static void relay(Invocation& call, Object* receiver) {
    call.set_result(send_by_name(static_cast<Target*>(receiver), call.selector().name(),
                                 call.argument<Values>(0)));
  }
};

}  // namespace

Value send_by_name(detail::Receiver receiver, std::string_view name,
                   std::span<const Value> arguments) {
  using namespace detail;
  Route route;
  route.receiver = first_receiver(receiver.get(), name);
  if (route.receiver == nullptr) return {};

  const SelectorKey* named = find_selector(name);
  for (std::size_t hops = 0; named != nullptr; ++hops) {
    const ClassNode& node = enter_receiver_class(route, name);
    for (;;) {
      const View view = view_of_living(node);
      const Found found = Search{node, view}.next(named->name_id);
      if (!found) break;
      if (found.method->key->is_foreign) {
        throw error(ErrorCode::signature_mismatch,
                    "{} is {}, and cannot be sent by name; use graft::send", node.describe(name),
                    found.method->key->signature());
      }
      if (receiver.is_const()) require_const_selector(*found.method->key);
      const Target target = resolve(route.receiver, AnySelector{*found.method->key});
      // The class's on_initialize hook may have committed.
      if (view_with(*node.pair).version() != view.version()) continue;
      const Invoker invoke = found.list->set().invoker_of(*found.method);
      return invoke(ValueCall{node, *found.method->key, arguments}, target, route.receiver);
    }
    if (receiver.is_const() && route.receiver == receiver.get())
      require_const_forwarding_methods(*route.receiver, name);
    if (follow_forwarding_target(route, AnySelector{*named}, hops)) continue;
    const Target handler = resolve(route.receiver, forward_invocation);
    if (handler.imp == nullptr) break;
    return NamedInvocation::run(handler, route.receiver, name, arguments, receiver);
  }
  throw error(ErrorCode::unknown_selector,
              "{} was sent by name{}, but the class has no such method",
              node_of(*route.receiver, name).describe(checked_name("selector", name)),
              receiver.get() == nullptr ? " to nil, and so to the nil receiver" : "");
}

}  // namespace graft
