// Making and counting objects, weak references and named state.
//
// A request runs in a scope, so each batch does, unless its row says otherwise. Opening that scope
// and draining its pool are inside the timing.
#include <algorithm>
#include <atomic>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "world.hpp"

namespace graft::bench {
namespace {

constexpr std::int64_t batch = 1024;

/// As large as a Counter with its class pointer.
struct Payload {
  const void* kind = nullptr;
  long value = 1;
};
static_assert(sizeof(Payload) == sizeof(Counter));

/// Has a destructor that must be called, and that does nothing.
template <class Base>
struct Destructed : Base {
  ~Destructed() { asm volatile(""); }
};

/// Times `operation()`, whose result is a pointer that the optimiser must not see through.
template <class Around, class Operation>
void time_each(benchmark::State& state, Operation operation) {
  time_batches<Around>(state, batch, [operation](std::size_t) {
    const auto result = operation();
    asm volatile("" : : "r"(&*result) : "memory");
    return 0L;
  });
}

template <class State = Payload>
void make_shared(benchmark::State& state) {
  time_each<Nothing>(state, [] { return std::make_shared<State>(); });
}

/// `Count` is 1 or 2.
template <int Count>
void change_atomically(benchmark::State& state) {
  std::atomic<long> count{1};
  time_batches<Nothing>(state, batch, [counter = opaque(&count)](std::size_t) {
    if constexpr (Count == 2) counter->fetch_add(1, std::memory_order_relaxed);
    return counter->fetch_sub(1, std::memory_order_acq_rel);
  });
}

void lock_weak_ptr(benchmark::State& state) {
  const auto owner = std::make_shared<Payload>();
  const std::weak_ptr<Payload> weak = owner;
  time_each<Nothing>(state, [&weak] { return weak.lock(); });
}

/// What a patch would do without named state, and with no thought for other threads.
void find_in_map(benchmark::State& state) {
  const std::vector<Payload> objects(64);
  std::unordered_map<const Payload*, long> table;
  for (const Payload& object : objects) table.emplace(&object, 0);
  time_each<Nothing>(state, [&] { return &table.find(opaque(objects.data()))->second; });
}

class Objects {
 public:
  Objects() {
    patch_.define<Counter>(class_name);
    runtime_.apply(std::move(patch_));
    class_ = runtime_.find_class(class_name);
  }

  template <class Around, class State = Counter>
  void make_by_handle(benchmark::State& state) {
    time_each<Around>(state, [of = class_.get()] { return make<State>(*opaque(of)); });
  }

  void make_by_name(benchmark::State& state) {
    time_each<Scope>(state, [this] { return runtime_.make<Counter>(*opaque(&class_name)); });
  }

  void retain_and_release(benchmark::State& state) {
    const auto owner = make<Counter>(*class_);
    time_each<Scope>(state, [&owner] { return Ref<Counter>{owner}; });
  }

  /// The references are taken outside the timing, and the objects survive the drain.
  void autorelease_and_drain(benchmark::State& state) {
    constexpr std::int64_t pools = 64;
    const auto owner = make<Counter>(*class_);
    std::vector<Ref<Counter>> references(pools * batch);
    while (state.KeepRunningBatch(pools * batch)) {
      state.PauseTiming();
      std::ranges::fill(references, owner);
      state.ResumeTiming();
      for (auto next = references.begin(); next != references.end();) {
        const Scope scope;
        for (const auto end = next + batch; next != end; ++next) autorelease(std::move(*next));
      }
    }
  }

  void lock_weak(benchmark::State& state) {
    const auto owner = make<Counter>(*class_);
    const Weak<Counter> weak = owner;
    time_each<Nothing>(state, [&weak] { return weak.lock(); });
  }

  void get_patch_state(benchmark::State& state) {
    time_each<Scope>(state, [this] { return &of_patch_.get(); });
  }

  void get_object_state(benchmark::State& state) {
    const auto owner = make<Counter>(*class_);
    time_each<Scope>(state, [&] { return &per_object_.get(*owner); });
  }

 private:
  static constexpr std::string_view class_name = "ShoppingCart";

  Runtime runtime_;
  Patch patch_{"objects"};
  PatchState<long> of_patch_ = patch_.state<long>("of patch");
  ObjectState<long> per_object_ = patch_.object_state<long>("per object");
  Ref<Class> class_;
};

}  // namespace

void add_object_rows(Rows& rows) {
  const auto add = [&](const char* name, void (Objects::*measure)(benchmark::State&),
                       const char* baseline_name, const Body& baseline, double target,
                       int threads = 1) {
    rows.push_back({std::string{"object, "} + name, with_world<Objects>(measure), baseline_name,
                    baseline, at_most(target), threads});
  };
  add("make and release by class", &Objects::make_by_handle<Scope>, "std::make_shared",
      make_shared<>, 1.25);
  add("make and release with destructor", &Objects::make_by_handle<Scope, Destructed<Counter>>,
      "std::make_shared", make_shared<Destructed<Payload>>, 1.25);
  add("make and release by name", &Objects::make_by_name, "std::make_shared", make_shared<>, 2);
  // Each of the two steps opens a scope of its own.
  add("make and release, no scope open", &Objects::make_by_handle<Nothing>, "std::make_shared",
      make_shared<>, 2.5);
  add("retain and release", &Objects::retain_and_release, "two atomic operations",
      change_atomically<2>, 1.05);
  add("autorelease and drain", &Objects::autorelease_and_drain, "one atomic operation",
      change_atomically<1>, 1.5);
  add("weak lock", &Objects::lock_weak, "std::weak_ptr::lock", lock_weak_ptr, 1.1);
  add("weak lock, 2 threads, own objects", &Objects::lock_weak, "std::weak_ptr::lock",
      lock_weak_ptr, 1.1, 2);
  for (const auto& [name, measure] : {std::pair{"a patch", &Objects::get_patch_state},
                                      {"an object", &Objects::get_object_state}}) {
    rows.push_back({fmt::format("object, named state of {}", name), with_world<Objects>(measure),
                    "unlocked unordered_map", find_in_map, no_target()});
  }
}

}  // namespace graft::bench
