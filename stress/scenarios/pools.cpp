// Threads fill nested pools, over several pages at times, with objects of their own and with ones
// that other threads also hold. A pool must end its own newest first, and none before its time.
#include <algorithm>
#include <vector>

#include "harness/shelf.hpp"
#include "scenarios/gauges.hpp"

namespace graft::stress::pools {
namespace {

using Ends = std::vector<Amount>;

/// Notes its end. One with a class for an heir autoreleases another object while the pool drains.
struct Temporary : Gauge {
  Temporary(Amount number, Ends& list, Class* heirs_class)
      : Gauge(number), ends(&list), heir(heirs_class) {}
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    run_guarded([this] {
      ends->push_back(ask(*this, own_amount));
      if (heir != nullptr) autorelease(make<Temporary>(*heir, own.get(), *ends, nullptr));
    });
  }

  Ends* ends;
  Class* heir;
};

void fill_and_drain(Class& dial, Shelf<Ref<Gauge>>& shelf, int depth) {
  const std::size_t before = pool_usage().objects;
  Ends due;
  Ends ends;
  {
    const AutoreleasePool pool;
    Gauge* borrowed = autorelease(shelf.copy_any());
    const Amount borrowed_amount = ask(borrowed, own_amount);
    const std::size_t count = random_below(one_in(256) ? 1500 : 12);
    for (Amount number = 0; number < count; ++number) {
      Class* heir = one_in(8) ? &dial : nullptr;
      autorelease(make<Temporary>(dial, number, ends, heir));
      due.insert(due.end(), heir != nullptr ? 2 : 1, number);
    }
    if (depth > 0 && one_in(2)) fill_and_drain(dial, shelf, depth - 1);
    maybe_pause();
    expect(ends.empty(), "{} objects ended before their pool", ends.size());
    expect_equal(ask(borrowed, own_amount), borrowed_amount, "an autoreleased object's amount");
  }
  std::ranges::reverse(due);
  expect(ends == due, "a pool ended {} objects of {}, or not newest first", ends.size(),
         due.size());
  expect_equal(pool_usage().objects, before, "the count of pooled objects after a drain");
}

void body(Run& run) {
  Gauges gauges;
  Shelf<Ref<Gauge>> shelf{run.threads()};
  Class& dial = class_of(*gauges.dial);
  const auto request = [&](Worker& worker) {
    if (one_in(64)) gauges.change(worker);
    worker.read([&] {
      Gauge* shared = autorelease(make<Gauge>(dial, random_amount()));
      shelf.put(random_below(run.threads()), Ref<Gauge>{shared});
      fill_and_drain(dial, shelf, 3);
      return ask(shared, reading);
    });
    expect_equal(pool_usage().objects, 0, "the count of pooled objects after a scope");
  };
  run.race({{"request", run.threads(), request}});
}

const Scenario scenario{"pools", "nested pools, and objects released on other threads", body};

}  // namespace
}  // namespace graft::stress::pools
