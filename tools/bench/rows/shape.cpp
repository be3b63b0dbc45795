// Sends and commits in shapes that are far from the usual.
#include <algorithm>
#include <latch>
#include <thread>

#include "world.hpp"

namespace graft::bench {
namespace {

class Shape {
 public:
  explicit Shape(void (Shape::*build)()) {
    Patch root{"root"};
    root.define<Counter>("Root").method(get, Get<0>{});
    runtime_.apply(std::move(root));
    object_ = runtime_.make<Counter>("Root");
    (this->*build)();
  }

  void plain() {}

  void deep() {
    Patch patch{"deep"};
    std::string name = "Root";
    for (int depth = 2; depth <= 1000; ++depth) {
      const std::string above = std::exchange(name, fmt::format("Deep{}", depth));
      patch.define<Counter>(name, above);
    }
    runtime_.apply(std::move(patch));
    object_ = runtime_.make<Counter>(name);
  }

  void categories() {
    for (const Getter& selector : getters("category", 5000)) add_method(selector);
  }

  /// Eight selectors that want the same entry in any cache of up to 4,096.
  void colliding() {
    const std::vector<Getter> all = getters("collide", eight * 4096);
    for (std::size_t index = 0; index < all.size(); index += 4096) add_method(all[index]);
  }

  void neighbouring() {
    for (const Getter& selector : getters("neighbour", eight)) add_method(selector);
  }

  void left_behind() {
    held_ = std::make_unique<Snapshot>();
    runtime_.apply(changing());
    for (int commits = 0; commits < 5000; ++commits) runtime_.replace(changing());
  }

  void send_one(benchmark::State& state) { time_sends(state, object_.get(), get); }

  void send_eight(benchmark::State& state) {
    time_batches<Scope>(state, request,
                        [object = object_.get(), selectors = added_.data()](std::size_t index) {
                          return send(opaque(object), selectors[index % eight]);
                        });
  }

  void send_in_old_scope(benchmark::State& state) {
    const Scope old{*held_};
    send_one(state);
  }

  void commit(benchmark::State& state) {
    runtime_.apply(changing());
    while (state.KeepRunning()) runtime_.replace(changing());
    runtime_.remove("changing");
  }

  void commit_beside_idle_threads(benchmark::State& state) {
    std::latch ready{256};
    std::latch done{1};
    std::vector<std::jthread> threads(256);
    std::ranges::generate(threads, [&] {
      return std::jthread{[&] {
        concurrent::register_thread();
        ready.count_down();
        done.wait();
      }};
    });
    ready.wait();
    commit(state);
    done.count_down();
  }

 private:
  static constexpr std::size_t eight = 8;

  static Patch changing() {
    Patch patch{"changing"};
    patch.extend<Counter>("Root").override(get, Get<1>{});
    return patch;
  }

  void add_method(const Getter& selector) {
    Patch patch{selector.name()};
    patch.extend<Counter>("Root").method(added_.emplace_back(selector), Get<0>{});
    runtime_.apply(std::move(patch));
  }

  Runtime runtime_;
  Ref<Counter> object_;
  std::vector<Getter> added_;
  std::unique_ptr<Snapshot> held_;
};

}  // namespace

void add_shape_rows(Rows& rows) {
  const auto add_send = [&](const char* name, Body body, Target target) {
    rows.push_back({name, std::move(body), "virtual call", call_virtual, target});
  };
  add_send("shape, send under 1000 superclasses", with_world<Shape>(&Shape::send_one, &Shape::deep),
           at_most(1.1));
  add_send("shape, send with 5000 categories",
           with_world<Shape>(&Shape::send_one, &Shape::categories), at_most(1.1));
  rows.push_back({"shape, send of 8 colliding selectors",
                  with_world<Shape>(&Shape::send_eight, &Shape::colliding), "8 that do not collide",
                  with_world<Shape>(&Shape::send_eight, &Shape::neighbouring), no_target()});
  // Built anew each time, since it holds back the other rows' frees.
  add_send(
      "shape, send in a scope 5000 commits old",
      [](benchmark::State& state) { Shape{&Shape::left_behind}.send_in_old_scope(state); },
      no_target());

  const Body plain_commit = with_world<Shape>(&Shape::commit, &Shape::plain);
  const auto add_commit = [&](const char* name, Body body) {
    rows.push_back({name, std::move(body), "a plain replace", plain_commit, no_target(), 1, 1000});
  };
  add_commit("shape, replace over 1000 in a chain",
             with_world<Shape>(&Shape::commit, &Shape::deep));
  add_commit("shape, replace with 5000 categories",
             with_world<Shape>(&Shape::commit, &Shape::categories));
  add_commit("shape, replace beside 256 idle threads",
             with_world<Shape>(&Shape::commit_beside_idle_threads, &Shape::plain));
}

}  // namespace graft::bench
