// Objective-C, whose threads need no scope. objc/subject.m has its side.
#include <dlfcn.h>

#include <stdexcept>

#include <graft/statistics.hpp>

#include "harness/run.hpp"
#include "objc/subject.h"
#include "scenarios/plugin_path.hpp"

namespace graft::stress::objective_c {
namespace {

const ObjcSubject& open_subject() {
  const std::string path = plugin_path("objc-subject.so");
  void* library = dlopen(path.c_str(), RTLD_NOW);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps a message for each thread.
  if (library == nullptr) throw std::runtime_error{dlerror()};
  return *static_cast<const ObjcSubject*>(dlsym(library, "objc_subject"));
}

// One thread sets a method's implementation to the next number in turn, and changes the plugin that
// overrides it. Scopes are checked against the history. A send outside any must be neither
// stale nor early.
void methods(Run& run) {
  const ObjcSubject& subject = open_subject();
  Mark begun;
  Mark done;
  Amount edition = 0;
  const auto commit = [&](Worker& worker, std::size_t part, Amount amount, auto change) {
    worker.commit(part, amount, [&] {
      change();
      return statistics().version;
    });
  };
  const auto change = [&](Worker& worker) {
    if (one_in(8)) {
      edition = edition == 0 ? 1 + random_below(2) : random_below(3);
      const std::string path = plugin_path(fmt::format("objc-edition-{}.so", edition));
      commit(worker, 1, edition * OWN_AMOUNTS, [&] {
        expect(edition != 0 ? subject.apply(path.c_str()) : subject.remove(),
               "a plugin was refused");
      });
    } else {
      const Amount own = begun.advance() % OWN_AMOUNTS;
      commit(worker, 0, own, [&] { subject.set_own_amount(own); });
      done.advance();
    }
    rest();
  };
  const auto send_in_scope = [&](Worker& worker) {
    worker.read([&] {
      const Amount amount = subject.amount();
      maybe_pause();
      expect_equal(subject.class_edition(), amount / OWN_AMOUNTS, "the class method's edition");
      uncounted_sends += 2;
      return amount;
    });
  };
  const auto send = [&](Worker& worker) {
    if (one_in(2)) {
      send_in_scope(worker);
      return;
    }
    const Amount oldest = done.get();
    const Amount amount = subject.amount();
    const Amount later = observe(subject.amount).answer;
    const Amount newest = begun.get();
    uncounted_sends += 2;
    expect(newest - oldest >= OWN_AMOUNTS ||
               (amount - oldest) % OWN_AMOUNTS <= (later - oldest) % OWN_AMOUNTS,
           "a send outside any scope gave {} before that was published", amount);
    expect((amount - oldest) % OWN_AMOUNTS <= newest - oldest && amount / OWN_AMOUNTS <= 2,
           "a send outside any scope gave {}, between implementations {} and {}", amount, oldest,
           newest);
  };
  run.race({{"commit", 1, change}, {"send", run.threads() - 1, send}});
}

void expect_nothing_wrong(const char* finding) {
  if (finding != nullptr) violation(finding);
}

void objects(Run& run) {
  const ObjcSubject& subject = open_subject();
  const auto on_any_slot = [](auto* operation) {
    return [operation](Worker& /*worker*/) {
      expect_nothing_wrong(
          operation(static_cast<unsigned>(random_below(OBJECT_SLOTS)), [] { maybe_pause(16); }));
    };
  };
  run.race({{"make, release", run.writers(), on_any_slot(subject.share_object)},
            {"use", run.readers(), on_any_slot(subject.use_object)}});
  expect_nothing_wrong(subject.finish());
}

const Scenario of_methods{"objc-methods", "Objective-C methods and plugins change under sends",
                          methods};
const Scenario of_objects{"objc-objects", "ARC, weak variables, properties, locks and exceptions",
                          objects};

}  // namespace
}  // namespace graft::stress::objective_c
