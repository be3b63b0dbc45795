// Classes, or whole runtimes, of one name are made and dropped, so their addresses are used again.
// Their instances go to other threads, and must answer with their own class's methods to the last.
#include <optional>
#include <string>

#include "harness/shelf.hpp"
#include "scenarios/gauges.hpp"

namespace graft::stress::lifetimes {
namespace {

const Selector<Amount()> born_with{"bornWith"};
const Selector<Version()> get_method_view{"getMethodView"};

struct Survivor {
  Ref<Gauge> object;
  Version birth = 0;  // Of its class.
};

/// Applies the patch `name`, which defines a class of that name.
Survivor define_and_make(Runtime& runtime, const std::string& name) {
  const Amount amount = random_amount();
  const auto answer = [held = Canary{amount}](Object& /*self*/) { return held.get(); };
  Patch patch{name};
  patch.define<Gauge>(name + " base")
      .method(born_with, answer)
      .class_override(born_with, answer)
      .method(get_method_view, [](Gauge& /*self*/) { return current_view(); });
  patch.define<Gauge>(name, name + " base");
  const Version birth = runtime.apply(std::move(patch));
  return {runtime.make<Gauge>(name, amount), birth};
}

void examine(Shelf<Survivor>& shelf) {
  const Scope scope;
  maybe_pause();
  for (int round = 0; round < 4; ++round) {
    const Version view = current_view();
    const auto [object, birth] = shelf.copy_any();
    if (!object) continue;
    for (int again = 0; again < 4; ++again) {
      expect_equal(ask(object, born_with), object->own.get(), "a survivor's answer");
      expect_equal(ask(class_of(*object), born_with), object->own.get(), "its class's answer");
      maybe_pause(4096);
    }
    const Version method_view = ask(object, get_method_view);
    expect(view >= birth ? method_view == view : method_view >= birth,
           "a method of a class of version {} ran at {} in a view of {}", birth, method_view, view);
    expect(current_view() == view && !scope.view_moved(),
           "a class of version {} took the view from {} to {}", birth, view, current_view());
  }
}

void race(Run& run, const std::function<void(Worker&, Shelf<Survivor>&)>& make_and_drop) {
  Shelf<Survivor> shelf{run.writers()};
  const auto write = [&](Worker& worker) {
    make_and_drop(worker, shelf);
    rest();
  };
  run.race({{"make, drop", run.writers(), write},
            {"send", run.readers(), [&](Worker& /*worker*/) { examine(shelf); }}});
}

void of_classes(Run& run) {
  Runtime runtime;
  race(run, [&](Worker& worker, Shelf<Survivor>& shelf) {
    const std::string name = fmt::format("Kind {}", worker.index());
    shelf.put(worker.index(), define_and_make(runtime, name));
    maybe_pause(4);
    runtime.remove(name);
    expect(!runtime.find_class(name), "a removed class was found by name");
  });
}

void of_runtimes(Run& run) {
  race(run, [](Worker& worker, Shelf<Survivor>& shelf) {
    std::optional<Scope> around_the_end;
    Runtime runtime;
    expect(!runtime.find_class("Kind"), "a new runtime has another's class");
    shelf.put(worker.index(), define_and_make(runtime, "Kind"));
    maybe_pause(4);
    if (one_in(2)) around_the_end.emplace(runtime);
  });
}

const Scenario classes{"class-reuse", "classes are removed and their addresses reused", of_classes};
const Scenario runtimes{"runtimes", "runtimes are created and destroyed under senders",
                        of_runtimes};

}  // namespace
}  // namespace graft::stress::lifetimes
