// The C library's heap in use.
#include <malloc.h>

#include <random>

#include "world.hpp"

namespace graft::bench {
namespace {

double heap_in_use() {
  await_frees();
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

double per_class() {
  constexpr std::size_t classes = 10'000;
  constexpr std::size_t methods = 20;
  std::vector<Getter> selectors = getters("memory", 20'000);
  std::vector<Getter> firsts;
  firsts.reserve(classes);
  std::mt19937 random{1};
  Runtime runtime;
  const double before = heap_in_use();
  Patch patch{"measured"};
  for (std::size_t index = 0; index < classes; ++index) {
    auto builder = patch.define<Counter>(fmt::format("Measured{}", index));
    for (std::size_t method = 0; method < methods; ++method) {
      std::swap(selectors[method], selectors[method + (random() % (selectors.size() - method))]);
      builder.method(selectors[method], Get<0>{});
    }
    firsts.push_back(selectors.front());
  }
  runtime.apply(std::move(patch));
  for (std::size_t index = 0; index < classes; ++index) {
    const Scope scope;
    send(runtime.make<Counter>(fmt::format("Measured{}", index)), firsts[index]);
  }
  return (heap_in_use() - before) / classes;
}

/// What each of `count` applies of a category leaves behind, or of applies and removes.
double per_category(std::size_t count, bool is_removed) {
  const std::vector<Getter> names = getters("category", is_removed ? 1 : count);
  Runtime runtime;
  Patch root{"root"};
  root.define<Counter>("Root");
  runtime.apply(std::move(root));
  const Ref<Counter> object = runtime.make<Counter>("Root");
  const double before = heap_in_use();
  for (std::size_t index = 0; index < count; ++index) {
    const Getter& name = names[index % names.size()];
    Patch patch{name.name()};
    patch.extend<Counter>("Root").method(name, Get<0>{});
    runtime.apply(std::move(patch));
    const Scope scope;
    send(object, name);
    if (is_removed) runtime.remove(name.name());
  }
  return (heap_in_use() - before) / static_cast<double>(count);
}

}  // namespace

void add_memory_rows(Rows& rows) {
  rows.push_back(figure("memory, per class of 20 methods", per_class, "bytes", at_most(2048)));
  rows.push_back(figure(
      "memory, 10000 categories",
      [] { return per_category(10'000, false) / per_category(1000, false); }, "x each of 1000",
      at_most(1.2)));
  rows.push_back(figure(
      "memory, per apply and remove of 100000", [] { return per_category(100'000, true); }, "bytes",
      at_most(1)));
}

}  // namespace graft::bench
