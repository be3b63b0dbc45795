// Every thread applies, replaces and removes a patch of its own on one class. None may lose its
// method or its named state, and of rivals for one new selector only one may hold it.
#include <string>

#include "scenarios/gauges.hpp"

namespace graft::stress::writers {
namespace {

const Selector<std::size_t()> prize_holder{"prizeHolder"};

class Writer {
 public:
  Writer(Gauges& gauges, std::size_t threads) : gauges_(&gauges), threads_(threads) {}

  void operator()(Worker& worker) {
    const std::string name = fmt::format("writer {}", worker.index());
    const Selector<std::uint64_t()> count_visit{name};
    if (one_in(2)) {
      const Scope scope;
      const Version version = change(worker, name, count_visit);
      expect_equal(current_view(), version, "the view after a commit inside the scope");
      expect(scope.view_moved(), "a scope does not say that its view moved");
    } else {
      change(worker, name, count_visit);
    }
    worker.read([&] {
      if (is_applied_) {
        expect_equal(ask(gauges_->dial, count_visit), ++visits_, "a patch's named state");
      } else {
        expect(throws(ErrorCode::unknown_selector, [&] { ask(gauges_->dial, count_visit); }),
               "a removed method still answers");
      }
      return gauges_->answer();
    });
    if (one_in(4)) compete(worker);
    rest();
  }

 private:
  Version change(Worker& worker, const std::string& name,
                 const Selector<std::uint64_t()>& count_visit) {
    Runtime& runtime = gauges_->runtime;
    if (is_applied_ && one_in(4)) {
      is_applied_ = false;
      visits_ = 0;
      return worker.commit(worker.index(), 0, [&] { return runtime.remove(name); });
    }
    const Amount amount = random_amount();
    Patch patch = layer(name, amount);
    patch.extend<Gauge>("Gauge").method(
        count_visit, [visits = patch.state<std::uint64_t>("visits")](Gauge& /*self*/) {
          return ++visits.get();
        });
    return worker.commit(worker.index(), amount, [&] {
      return std::exchange(is_applied_, true) ? runtime.replace(std::move(patch))
                                              : runtime.apply(std::move(patch));
    });
  }

  // A loser's amount is not recorded, so the history shows if any of its patch got in.
  void compete(Worker& worker) const {
    const std::size_t self = worker.index();
    const std::string name = fmt::format("rival {}", self);
    const Amount amount = random_amount();
    Patch patch = layer(name, amount);
    patch.extend<Gauge>("Gauge").method(prize_holder, [self](Gauge& /*self*/) { return self; });
    Runtime& runtime = gauges_->runtime;
    if (throws(ErrorCode::accidental_override, [&] {
          worker.commit(threads_ + self, amount, [&] { return runtime.apply(std::move(patch)); });
        })) {
      return;
    }
    maybe_pause(2);
    worker.read([&] {
      expect_equal(ask(gauges_->dial, prize_holder), self, "the thread whose new method answers");
      return gauges_->answer();
    });
    worker.commit(threads_ + self, 0, [&] { return runtime.remove(name); });
  }

  Gauges* gauges_;
  std::size_t threads_;
  bool is_applied_ = false;
  std::uint64_t visits_ = 0;
};

void body(Run& run) {
  Gauges gauges;
  run.race({{"commit, send", run.threads(), Writer{gauges, run.threads()}}});
}

const Scenario scenario{"writers", "every thread commits to one class", body};

}  // namespace
}  // namespace graft::stress::writers
