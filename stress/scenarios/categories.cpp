// Writers add categories at the top and at the bottom of their own, and remove them in any order.
// The chain of `next`, the search and the history must agree on which there are, and on their
// ranks.
#include <map>
#include <string>
#include <vector>

#include <graft/search.hpp>

#include "scenarios/gauges.hpp"

namespace graft::stress::categories {
namespace {

constexpr std::size_t most_layers = 32;

struct Layer {
  [[nodiscard]] std::string name() const { return std::to_string(amount); }

  std::size_t writer;
  long height;  // Among that writer's layers.
  Amount amount;
};

using Trail = std::vector<Layer>;
const Selector<void(Trail&)> leave_trail{"leaveTrail:"};

class Writer {
 public:
  Writer(Runtime& runtime, std::size_t limit) : runtime_(&runtime), limit_(limit) {}

  void operator()(Worker& worker) {
    if (random_below(limit_) < layers_.size()) {
      remove(worker);
    } else {
      add(worker);
    }
    rest();
  }

 private:
  void add(Worker& worker) {
    const bool at_bottom = !layers_.empty() && one_in(4);
    ++added_;
    const Layer fresh{worker.index(), at_bottom ? -added_ : added_, random_amount()};
    Patch patch = layer(fresh.name(), fresh.amount);
    patch.extend<Gauge>("Gauge").override(leave_trail,
                                          [fresh](auto next, Gauge& /*self*/, Trail& trail) {
                                            trail.push_back(fresh);
                                            maybe_pause(1024);
                                            next(trail);
                                          });
    if (at_bottom) patch.below(layers_.front().name());
    layers_.insert(at_bottom ? layers_.begin() : layers_.end(), fresh);
    sum_ += fresh.amount;
    worker.commit(worker.index(), sum_, [&] { return runtime_->apply(std::move(patch)); });
  }

  void remove(Worker& worker) {
    const auto chosen = layers_.begin() + static_cast<long>(random_below(layers_.size()));
    sum_ -= chosen->amount;
    worker.commit(worker.index(), sum_, [&] { return runtime_->remove(chosen->name()); });
    layers_.erase(chosen);
  }

  Runtime* runtime_;
  std::size_t limit_;
  std::vector<Layer> layers_;
  long added_ = 0;
  Amount sum_ = 0;
};

void compare_chain_with_search(Gauge& gauge, Amount answer) {
  Trail trail;
  ask(gauge, leave_trail, trail);
  std::map<std::size_t, long> heights;
  SearchResult result = search(class_of(gauge), leave_trail);
  for (const Layer& step : trail) {
    answer -= step.amount;
    const auto [above, is_first] = heights.try_emplace(step.writer, step.height);
    expect(is_first || std::exchange(above->second, step.height) > step.height,
           "patch {} ran out of the order of ranks", step.amount);
    const std::string found = result.method().patch;
    expect(found == step.name(), "the search found patch {} where {} ran", found, step.amount);
    result = result.next();
  }
  expect(result.method().patch == "trail" && !result.next(),
         "the search found more categories than ran");
  expect(answer == 0, "two selectors met different categories in one scope");
}

void body(Run& run) {
  Gauges gauges;
  Patch bottom{"trail"};
  bottom.extend<Gauge>("Gauge").method(leave_trail, [](Gauge& /*self*/, Trail& /*trail*/) {});
  gauges.runtime.apply(std::move(bottom));

  const auto read = [&](Worker& worker) {
    worker.read([&] {
      const Amount answer = gauges.answer();
      if (one_in(8)) compare_chain_with_search(one_in(2) ? *gauges.gauge : *gauges.dial, answer);
      return answer;
    });
  };
  run.race({{"commit", run.writers(), Writer{gauges.runtime, 2 + (most_layers / run.writers())}},
            {"search, send", run.readers(), read}});
}

const Scenario scenario{"categories", "categories come and go while threads search and send", body};

}  // namespace
}  // namespace graft::stress::categories
