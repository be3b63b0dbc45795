// The test plugin. It does what the host's script says.
#include "probe.hpp"

#include <memory>
#include <string>

namespace probe {

// The host has no Stranger, and its Versioned has another layout_version.
struct Stranger : graft::Object {};
struct Versioned : graft::Object {
  static constexpr int layout_version = 2;
};

// The tests make new versions of the plugin by editing these digits in its file. Without
// graft_add_plugin, g++ makes it an STB_GNU_UNIQUE symbol.
[[gnu::visibility("default")]] inline const volatile char edition_mark[] = "edition=00000";

namespace {

long edition() {
  std::string digits;
  for (int place = 8; place < 13; ++place) digits += edition_mark[place];
  return std::stol(digits);
}

struct Failure : std::exception {
  std::shared_ptr<std::string> text =
      std::make_shared<std::string>("failure of edition " + std::to_string(edition()));

  const char* what() const noexcept override { return text->c_str(); }
};

struct Uncopyable {
  Uncopyable() = default;
  Uncopyable(const Uncopyable& /*other*/) { throw Failure{}; }
};

struct OwnGauge : Gauge {
  ~OwnGauge() { probe_script()->on_gauge_destroyed(); }
};

struct Lifetime {
  Lifetime() {
    probe_script()->on_initialise();
    if (probe_script()->fault == Fault::initialiser) throw Failure{};
  }
  ~Lifetime() {
    try {
      throw Failure{};  // At a time when nothing counts the plugin's users any more.
    } catch (const Failure&) {
      probe_script()->on_finalise();
    }
  }
};

const Lifetime lifetime;

void run_errand(Errand errand) {
  switch (errand) {
    case Errand::throw_own_type:
      throw Failure{};
    case Errand::throw_literal:
      throw "a literal";
    case Errand::throw_from_library:
      throw_from_library();
    case Errand::rethrow_made_exception:
      std::rethrow_exception(std::make_exception_ptr(Failure{}));
    case Errand::fail_to_make_exception:
      std::rethrow_exception(std::make_exception_ptr(Uncopyable{}));
    case Errand::use_thread_local:
      thread_local std::string history;
      history += '.';
  }
}

void add_misfit(graft::Patch& patch, Misfit misfit) {
  if (misfit == Misfit::name) patch.extend<Stranger>("Gauge");
  if (misfit == Misfit::layout_version) patch.extend<Versioned>("Versioned");
}

void build(graft::Patch& patch, const Script& script) {
  auto gauge = patch.extend<Gauge>("Gauge");
  gauge.override(reading, [own = std::make_shared<long>(edition())](auto next, Gauge& /*self*/) {
    return next() + *own;
  });
  if (script.fault == Fault::entry_point) throw Failure{};
  if (script.fault == Fault::entry_point_with_enum) throw Fault{script.fault};
  add_misfit(patch, script.misfit);
  if (!script.adds_errands) return;
  gauge.method(run, [](Gauge& /*self*/, Errand errand) { run_errand(errand); })
      .method(make_gauge,
              [](Gauge& self) -> graft::Ref<Gauge> {
                return graft::make<OwnGauge>(graft::class_of(self));
              })
      .method(edition_after, [](Gauge& /*self*/, const std::function<void()>& work) {
        work();
        return edition();
      });
}

}  // namespace
}  // namespace probe

GRAFT_PLUGIN("probe", patch) {
  probe::build(patch, *probe_script());
  probe_script()->on_entry(patch);
}
