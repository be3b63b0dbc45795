// What each of many costs, against each of a tenth as many.
#include <malloc.h>

#include <algorithm>
#include <random>

#include "world.hpp"

namespace graft::bench {
namespace {

/// A runtime with one class, and `count` names to grow it by.
class Growing {
 public:
  explicit Growing(std::size_t count) : names_(getters("grow", count)) {
    for (const Getter& name : names_) shuffled_.emplace_back(name.name());
    std::ranges::shuffle(shuffled_, std::mt19937{1});
    Patch root{"root"};
    root.define<Counter>("Root").method(get, Get<0>{});
    runtime_.apply(std::move(root));
  }

  void nothing() {}

  void add_classes() {
    apply_each([](Patch& patch, const Getter& name) {
      patch.define<Counter>(patch.name(), "Root").method(name, Get<0>{});
    });
  }

  void add_categories() {
    apply_each([](Patch& patch, const Getter& name) {
      patch.extend<Counter>("Root").method(name, Get<0>{});
    });
  }

  void add_layers() {
    apply_each([](Patch& patch, const Getter&) {
      patch.extend<Counter>("Root").override(get, [](auto next, Counter&) { return next() + 1; });
    });
  }

  void add_chain() {
    apply_each([above = std::string_view{"Root"}](Patch& patch, const Getter& name) mutable {
      patch.define<Counter>(name.name(), std::exchange(above, name.name())).method(name, Get<0>{});
    });
  }

  void replace_one() {
    runtime_.apply(Patch{"changing"});
    for (std::size_t left = names_.size(); left != 0; --left) {
      Patch patch{"changing"};
      patch.extend<Counter>("Root").override(get, Get<1>{});
      runtime_.replace(std::move(patch));
    }
  }

  void replace_one_in_a_scope() {
    const Snapshot held;
    replace_one();
  }

  void remove_at_random() {
    for (const std::string& name : shuffled_) runtime_.remove(name);
  }

  void send_each_name() {
    const Ref<Counter> object = runtime_.make<Counter>("Root");
    const Scope scope;
    for (const Getter& name : names_) opaque(send(object, name));
  }

 private:
  template <class Fill>
  void apply_each(Fill fill) {
    for (const Getter& name : names_) {
      Patch patch{name.name()};
      fill(patch, name);
      runtime_.apply(std::move(patch));
    }
  }

  std::vector<Getter> names_;
  std::vector<std::string> shuffled_;
  Runtime runtime_;
};

using Step = void (Growing::*)();

/// Or a timed step would pay for earlier ones' frees, and for merging the freed blocks.
void settle() {
  await_frees();
  malloc_trim(0);
}

Body growing(std::size_t count, Step untimed, Step timed) {
  return [=](benchmark::State& state) {
    while (state.KeepRunningBatch(static_cast<std::int64_t>(count))) {
      state.PauseTiming();
      {
        Growing world{count};
        (world.*untimed)();
        settle();
        state.ResumeTiming();
        (world.*timed)();
        state.PauseTiming();
      }
      settle();
      state.ResumeTiming();
    }
  };
}

/// The time for each of a process's first `count` selectors, which can be taken only once.
double interning(std::size_t count) {
  static std::size_t made = 0;
  static std::chrono::duration<double> spent{};
  const auto start = std::chrono::steady_clock::now();
  for (; made < count; ++made) opaque(Getter{fmt::format("many{}", made)}.cache_key());
  spent += std::chrono::steady_clock::now() - start;
  return spent.count() / static_cast<double>(count);
}

}  // namespace

void add_growth_rows(Rows& rows) {
  const auto add = [&](const char* what, std::size_t count, Step untimed, Step timed) {
    rows.push_back({fmt::format("growth, {} {}", count, what), growing(count, untimed, timed),
                    fmt::format("each of {}", count / 10), growing(count / 10, untimed, timed),
                    at_most(1.2), 1, static_cast<std::int64_t>(count)});
  };
  add("classes", 10'000, &Growing::nothing, &Growing::add_classes);
  add("classes", 100'000, &Growing::nothing, &Growing::add_classes);
  add("classes, removed", 10'000, &Growing::add_classes, &Growing::remove_at_random);
  add("classes in one chain", 1000, &Growing::nothing, &Growing::add_chain);
  add("categories", 10'000, &Growing::nothing, &Growing::add_categories);
  add("categories", 100'000, &Growing::nothing, &Growing::add_categories);
  add("categories, first sends", 10'000, &Growing::add_categories, &Growing::send_each_name);
  add("categories, removed", 2000, &Growing::add_categories, &Growing::remove_at_random);
  add("overrides of one method", 2000, &Growing::nothing, &Growing::add_layers);
  add("commits", 10'000, &Growing::nothing, &Growing::replace_one);
  add("commits under an open scope", 10'000, &Growing::nothing, &Growing::replace_one_in_a_scope);
}

void add_selector_rows(Rows& rows) {
  const auto tenfold = [] {
    const double fewer = interning(100'000);
    return interning(1'000'000) / fewer;
  };
  rows.push_back(figure("selectors, 1000000", tenfold, "x each of 100000", at_most(1.2)));
}

}  // namespace graft::bench
