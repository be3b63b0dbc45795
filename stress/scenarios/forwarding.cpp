// A proxy answers by a method, through a target, through an invocation or not at all, and the nil
// receiver comes and goes. The history has the proxy as one subject and nil as another.
#include <graft/forwarding.hpp>

#include "scenarios/gauges.hpp"

namespace graft::stress::forwarding {
namespace {

const Selector<Amount(Amount)> times{"times:"};

Patch route(const Ref<Gauge>& target) {
  Patch patch{"route"};
  auto proxy = patch.extend("Proxy");
  if (!target) return patch;
  switch (random_below(3)) {
    case 0:
      proxy.method(
          times, [target](Object& /*self*/, Amount factor) { return ask(target, times, factor); });
      break;
    case 1:
      proxy.method(forwarding_target, [target](Object& /*self*/, const AnySelector& /*selector*/) {
        return Ref<Object>{target};
      });
      break;
    default:
      proxy.method(forward_invocation, [target](Object& /*self*/, Invocation& call) {
        maybe_pause(1024);
        call.send_to(target);
      });
  }
  return patch;
}

Amount answer(Object& proxy) {
  Object* const nil = nullptr;
  Amount by_proxy = 0;
  const bool is_missing =
      throws(ErrorCode::unknown_selector, [&] { by_proxy = ask(proxy, times, 1U); });
  const Amount by_nil = ask(nil, times, 1U);
  maybe_pause();
  for (Amount factor = 2; factor < 8; ++factor) {
    expect_equal(ask(nil, times, factor), factor * by_nil, "nil's answer in the same scope");
    if (is_missing) continue;
    expect_equal(ask(proxy, times, factor), factor * by_proxy,
                 "a proxy's answer in the same scope");
  }
  return by_proxy + by_nil;
}

void body(Run& run) {
  Runtime runtime;
  Patch classes{"classes"};
  classes.define("Proxy");
  classes.define("Subproxy", "Proxy");
  classes.define<Gauge>("Target").method(
      times, [](Gauge& self, Amount factor) { return factor * self.own.get(); });
  runtime.commit(Change{}.apply(std::move(classes)).apply(route(nullptr)));
  const Ref<Object> proxy = runtime.make<Object>("Subproxy");

  const auto change = [&](Worker& worker) {
    const Amount amount = one_in(4) ? 0 : random_amount();
    const Ref<Gauge> target = amount != 0 ? runtime.make<Gauge>("Target", amount) : nullptr;
    if (one_in(2)) {
      worker.commit(0, amount, [&] { return runtime.replace(route(target)); });
    } else {
      worker.commit(1, amount, [&] { return set_nil_receiver(target); });
    }
    rest();
  };
  const auto read = [&](Worker& worker) { worker.read([&] { return answer(*proxy); }); };
  run.race({{"commit", run.writers(), change}, {"send", run.readers(), read}});
  set_nil_receiver(nullptr);
}

const Scenario scenario{"forwarding", "forwarding and the nil receiver change under senders", body};

}  // namespace
}  // namespace graft::stress::forwarding
