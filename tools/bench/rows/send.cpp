// Sends and `next`, against virtual calls and against a locked table.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <random>
#include <shared_mutex>
#include <thread>
#include <unordered_map>

#include "world.hpp"

namespace graft::bench {
namespace {

constexpr std::size_t few = 8;

struct Virtual {
  virtual ~Virtual() = default;
  [[nodiscard]] virtual long get() const = 0;
  long value = 1;
};

template <std::size_t N>
struct VirtualGet final : Virtual {
  [[nodiscard]] long get() const override { return value + static_cast<long>(N); }
};

/// Eight classes with one method each, both ways.
class FewClasses {
 public:
  FewClasses() {
    for (std::size_t index = 0; index < few; ++index) {
      const std::string name = fmt::format("Class{}", index);
      Patch patch{name};
      with_constant<few>(index, [&](auto n) {
        patch.define<Counter>(name).method(get, Get<n>{});
        virtuals_.at(index) = std::make_unique<VirtualGet<n>>();
      });
      runtime_.apply(std::move(patch));
      objects_.at(index) = runtime_.make<Counter>(name);
    }
    table_[get.cache_key()] = [](const Counter& self) { return Get<0>{}(self); };
  }

  void send_one(benchmark::State& state) { time_sends(state, objects_[0].get(), get); }
  void send_each(benchmark::State& state) {
    time_batches<Scope>(state, request,
                        [this](std::size_t index) { return send(objects_[index % few], get); });
  }
  void call_each(benchmark::State& state) {
    time_batches<Nothing>(state, request,
                          [this](std::size_t index) { return virtuals_[index % few]->get(); });
  }

  void call_locked(benchmark::State& state) {
    time_batches<Nothing>(state, request, [this](std::size_t) {
      const std::shared_lock lock{mutex_};
      return table_.find(get.cache_key())->second(*objects_[0]);
    });
  }

  void send_during_commits(benchmark::State& state) {
    runtime_.apply(changing());
    {
      const std::jthread committer{[this](const std::stop_token& stop) {
        for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested();) {
          runtime_.replace(changing());
          std::this_thread::sleep_until(due += std::chrono::milliseconds{1});
        }
      }};
      send_one(state);
    }
    runtime_.remove("changing");
  }

 private:
  static Patch changing() {
    Patch patch{"changing"};
    patch.extend<Counter>("Class0").override(get, Get<0>{});
    return patch;
  }

  Runtime runtime_;
  std::array<Ref<Counter>, few> objects_;
  std::array<std::unique_ptr<Virtual>, few> virtuals_;
  std::shared_mutex mutex_;
  std::unordered_map<std::uint32_t, long (*)(const Counter&)> table_;
};

/// 1,000 classes of 50 methods, sent to at random. The selectors are a sample of `interned`.
class ManyClasses {
 public:
  explicit ManyClasses(std::size_t interned) {
    std::mt19937 random{1};
    const std::vector<Getter> all = getters(fmt::format("of{}get", interned), interned);
    std::ranges::sample(all, std::back_inserter(selectors_), methods, random);

    Patch patch{"many"};
    for (std::size_t index = 0; index < classes; ++index) {
      auto builder = patch.define<Counter>(fmt::format("Class{}", index));
      Table& table = *tables_.emplace_back(std::make_unique<Table>());
      for (std::size_t method = 0; method < methods; ++method) {
        with_constant<bodies>(random() % bodies, [&](auto n) {
          builder.method(selectors_[method], Get<n>{});
          table.at(method) = [](const Plain& self) {
            return self.value + static_cast<long>(decltype(n)::value);
          };
        });
      }
    }
    runtime_.apply(std::move(patch));
    for (std::size_t index = 0; index < classes; ++index)
      objects_.push_back(runtime_.make<Counter>(fmt::format("Class{}", index)));
    for (const auto& table : tables_) plain_.push_back(std::make_unique<Plain>(Plain{table.get()}));

    picks_.resize(picks);
    for (Pick& pick : picks_)
      pick = {static_cast<std::uint16_t>(random() % classes),
              static_cast<std::uint16_t>(random() % methods)};
    const Scope scope;
    for (const Pick pick : picks_) send(objects_[pick.object], selectors_[pick.method]);
  }

  void send_any(benchmark::State& state) {
    time_batches<Scope>(state, picks,
                        [picks = picks_.data(), objects = objects_.data(),
                         selectors = selectors_.data()](std::size_t index) {
                          return send(objects[picks[index].object], selectors[picks[index].method]);
                        });
  }

  // C++ cannot choose a virtual function by number, so this is the same code written out: an
  // object, its class's table, and one load from that.
  void call_any(benchmark::State& state) {
    time_batches<Nothing>(state, picks,
                          [picks = picks_.data(), plain = plain_.data()](std::size_t index) {
                            const Plain& object = *plain[picks[index].object];
                            return (*object.table)[picks[index].method](object);
                          });
  }

 private:
  static constexpr std::size_t classes = 1000;
  static constexpr std::size_t methods = 50;
  static constexpr std::size_t bodies = 64;
  static constexpr std::int64_t picks = 1 << 18;  // Too many for the branch predictor to learn.

  struct Plain;
  using Table = std::array<long (*)(const Plain&), methods>;
  struct Plain {
    const Table* table;
    long value = 1;
  };
  struct Pick {
    std::uint16_t object;
    std::uint16_t method;
  };

  Runtime runtime_;
  std::vector<Getter> selectors_;
  std::vector<Ref<Counter>> objects_;
  std::vector<std::unique_ptr<Table>> tables_;
  std::vector<std::unique_ptr<Plain>> plain_;
  std::vector<Pick> picks_;
};

/// A method under eight overrides that each add to what `next` returns.
class Layers {
 public:
  Layers() {
    Patch base{"base"};
    base.define<Counter>("Layered").method(get, Get<0>{});
    runtime_.apply(std::move(base));
    for (std::size_t index = 0; index < few; ++index) {
      Patch layer{fmt::format("layer{}", index)};
      with_constant<few>(index, [&](auto n) {
        layer.extend<Counter>("Layered").override(get, [](auto next, Counter&) {
          return next() + static_cast<long>(decltype(n)::value) + 1;
        });
      });
      runtime_.apply(std::move(layer));
    }
    object_ = runtime_.make<Counter>("Layered");
  }

  void send_through(benchmark::State& state) {
    while (state.KeepRunningBatch(request * (few + 1))) {
      const Scope scope;
      for (std::int64_t count = 0; count < request; ++count)
        opaque(send(opaque(object_.get()), get));
    }
  }

 private:
  Runtime runtime_;
  Ref<Counter> object_;
};

}  // namespace

void call_virtual(benchmark::State& state) {
  const std::unique_ptr<Virtual> object = std::make_unique<VirtualGet<0>>();
  time_batches<Nothing>(state, request,
                        [object = object.get()](std::size_t) { return opaque(object)->get(); });
}

void add_send_rows(Rows& rows) {
  const Body send_one = with_world<FewClasses>(&FewClasses::send_one);
  const auto many = [](const char* name, std::size_t interned, double target) {
    return Row{name, with_world<ManyClasses>(&ManyClasses::send_any, interned), "virtual call",
               with_world<ManyClasses>(&ManyClasses::call_any, interned), at_most(target)};
  };
  rows.push_back({"send, one class", send_one, "virtual call", call_virtual, at_most(1.1)});
  rows.push_back({"send, 8 classes in turn", with_world<FewClasses>(&FewClasses::send_each),
                  "virtual call", with_world<FewClasses>(&FewClasses::call_each), at_most(1.25)});
  rows.push_back(many("send, 1000 x 50, interned together", 50, 1.4));
  rows.push_back(many("send, 1000 x 50, scattered among 20000", 20'000, 1.75));
  rows.push_back({"send to next, per layer of 8", with_world<Layers>(&Layers::send_through),
                  "virtual call", call_virtual, at_most(1.5)});
  rows.push_back({"send on 2 threads", send_one, "shared_mutex and map",
                  with_world<FewClasses>(&FewClasses::call_locked), at_least(20), 2});
  rows.push_back({"send on 16 threads", send_one, "virtual call", call_virtual, at_most(1.1), 16});
  rows.push_back({"send during 1000 commits a second",
                  with_world<FewClasses>(&FewClasses::send_during_commits), "the same, quiet",
                  send_one, at_least(0.9)});
}

}  // namespace graft::bench
