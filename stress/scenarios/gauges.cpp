#include "scenarios/gauges.hpp"

#include <array>

namespace graft::stress {
namespace {

// A commit caches the methods that it changed. Sending these, which none changes, makes the classes
// fill and grow caches of their own. Each answers its index.
const std::array constants{Selector<Amount()>{"zero"}, Selector<Amount()>{"one"},
                           Selector<Amount()>{"two"}, Selector<Amount()>{"three"}};

Patch level(Amount amount) {
  Patch patch = layer("level", amount);
  patch.extend<Gauge>("Gauge").method(
      level_state,
      [state = std::make_shared<const Canary>()](Gauge& /*self*/) { return std::weak_ptr{state}; });
  return patch;
}

}  // namespace

Patch layer(std::string_view name, Amount amount) {
  Patch patch{name};
  patch.extend<Gauge>("Gauge").override(reading,
                                        [added = Canary{amount}](auto next, Gauge& /*self*/) {
                                          const Amount below = next();
                                          return below + added.get();
                                        });
  return patch;
}

Gauges::Gauges() {
  Patch patch{"gauges"};
  auto root = patch.define<Gauge>("Gauge");
  root.method(reading, [](Gauge& /*self*/) { return Amount{0}; })
      .method(own_amount, [](Gauge& self) { return self.own.get(); });
  patch.define<Gauge>("Dial", "Gauge").override(reading, [](auto next, Gauge& /*self*/) {
    return next();
  });
  for (Amount index = 0; index < constants.size(); ++index) {
    root.method(constants[index], [index](Gauge& /*self*/) { return index; });
  }
  patch.define<Gauge>("Needle", "Gauge");
  runtime.apply(std::move(patch));
  runtime.apply(level(0));
  gauge = runtime.make<Gauge>("Gauge");
  dial = runtime.make<Gauge>("Dial");
  needle = runtime.make<Gauge>("Needle");
}

Version Gauges::change(Worker& worker) {
  const Amount amount = random_amount();
  return worker.commit(0, amount, [&] { return runtime.replace(level(amount)); });
}

Amount Gauges::answer() const {
  const Amount first = ask(gauge, reading);
  maybe_pause();
  for (std::size_t round = 0; round < 16; ++round) {
    expect_equal(ask(needle, reading), first, "an inherited reading in the same scope");
    expect_equal(ask(dial, reading), first, "a subclass's reading in the same scope");
    expect_equal(ask(gauge, reading), first, "a second reading in the same scope");
    const std::size_t index = random_below(constants.size());
    expect_equal(ask(round < 8 ? needle : gauge, constants[index]), index, "an unchanged method");
  }
  return first;
}

void Gauges::read(Worker& worker) const {
  worker.read([&] { return answer(); });
}

Role Gauges::writers(const Run& run) {
  return {"commit", run.writers(), [this](Worker& worker) {
            change(worker);
            rest();
          }};
}

Role Gauges::bystanders(std::size_t threads) {
  return {"send or commit", threads, [this](Worker& worker) {
            if (one_in(64)) change(worker);
            read(worker);
          }};
}

}  // namespace graft::stress
