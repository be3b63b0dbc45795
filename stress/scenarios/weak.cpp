// Owners show a weak reference and drop their object, while other threads lock it again and again.
// A lock gives that very object while its owner has it, and nil for good once it has given nil.
#include <vector>

#include <graft/weak.hpp>

#include "harness/shelf.hpp"
#include "scenarios/gauges.hpp"

namespace graft::stress::weak {
namespace {

struct Mortal : Gauge {
  using Gauge::Gauge;
  Mortal(const Mortal&) = delete;
  Mortal& operator=(const Mortal&) = delete;
  ~Mortal() {
    run_guarded([this] {
      maybe_pause();
      expect(!self.lock(), "a weak reference gave an object that is being destroyed");
      expect(Weak<Gauge>{this}.expired(), "a weak reference made in a destructor is not nil");
    });
  }

  Weak<Gauge> self;
};

struct Shown {
  Weak<Gauge> object;
  Amount number = 0;
  const Mark* dropped = nullptr;  // The number of the last object that its owner let go of.
};

void lock_until_nil(const Shown& shown) {
  const Scope scope;
  for (int attempt = 0; attempt < 64; ++attempt) {
    const Ref<Gauge> alive = shown.object.lock();
    if (!alive) {
      expect(shown.dropped->get() >= shown.number, "a weak reference to a live object gave nil");
      maybe_pause();
      expect(shown.object.expired() && !shown.object.lock(), "a dead object came back");
      return;
    }
    maybe_pause(4096);
    expect_equal(ask(alive, own_amount), shown.number, "the object that a weak reference gave");
  }
}

void body(Run& run) {
  const Gauges gauges;
  const std::size_t owners = run.writers();
  std::vector<Mark> dropped(owners);
  Shelf<Shown> shelf{owners};
  const auto own = [&](Worker& worker) {
    Mark& mark = dropped[worker.index()];
    const Amount number = mark.get() + 1;
    const Ref<Mortal> object = make<Mortal>(class_of(*gauges.dial), number);
    object->self = object;
    shelf.put(worker.index(), {object, number, &mark});
    maybe_pause(16);
    mark.set(number);
  };
  const auto lock = [&](Worker& /*worker*/) {
    if (const Shown shown = shelf.copy_any(); shown.number != 0) lock_until_nil(shown);
  };
  run.race({{"make, release", owners, own}, {"lock", run.readers(), lock}});
}

const Scenario scenario{"weak", "weak references against the last release", body};

}  // namespace
}  // namespace graft::stress::weak
