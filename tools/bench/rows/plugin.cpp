// C++ inside a plugin, against the same code in the host.
#include <dlfcn.h>

#include "../programs/loops.hpp"
#include "world.hpp"

namespace graft::bench {
namespace {

constexpr const char* resident = BENCH_FOLDER "/bench-looper.so";
constexpr const char* unloadable = BENCH_FOLDER "/bench-looper-unloadable.so";

class Looper {
 public:
  /// With no file, it is the host's own.
  explicit Looper(const char* file) {
    Patch patch = file != nullptr ? load(file) : Patch{"looper"};
    if (file == nullptr) define_looper(patch);
    runtime_.apply(std::move(patch));
    object_ = runtime_.make<Counter>("Looper");
    const Scope scope;
    loops_ = send(object_, loops);
  }

  void run(Loops::Loop Loops::* loop, benchmark::State& state) {
    while (state.KeepRunningBatch(request)) opaque((loops_.*loop)(*object_, request));
  }

 private:
  Runtime runtime_;
  Ref<Counter> object_;
  Loops loops_{};
};

constexpr const char* small = BENCH_FOLDER "/bench-small.so";

void load_and_unmap(benchmark::State& state) {
  Runtime runtime;
  Patch root{"root"};
  root.define<Counter>("Root").method(get, Get<0>{});
  runtime.apply(std::move(root));
  while (state.KeepRunning()) {
    runtime.apply(load(small));
    runtime.remove("small-000000");
    await_frees();
  }
}

void open_and_close(benchmark::State& state) {
  while (state.KeepRunning()) dlclose(dlopen(small, RTLD_NOW));
}

}  // namespace

void add_plugin_rows(Rows& rows) {
  for (const auto& [name, loop] : {std::pair{"send", &Loops::send},
                                   {"scope", &Loops::scope},
                                   {"make and release", &Loops::make}}) {
    const auto run = [chosen = loop](Looper& world, benchmark::State& state) {
      world.run(chosen, state);
    };
    for (const char* file : {resident, unloadable}) {
      rows.push_back({fmt::format("plugin, {}{}", name, file == resident ? "" : ", UNLOADABLE"),
                      with_world<Looper>(run, file), "the same in the host",
                      with_world<Looper>(run, nullptr), no_target()});
    }
  }
  rows.push_back({"plugin, load, apply, remove and unmap", load_and_unmap, "dlopen and dlclose",
                  open_and_close, at_most(4)});
}

}  // namespace graft::bench
