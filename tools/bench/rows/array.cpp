// The pointer array, against oneTBB's concurrent_vector and against std::vector.
#include <fmt/format.h>
#include <oneapi/tbb/concurrent_vector.h>

#include <barrier>
#include <ranges>

#include "world.hpp"

namespace graft::bench {
namespace {

using Array = concurrent::PointerArray<long>;
using TbbVector = tbb::concurrent_vector<long*>;

void append(Array& array, long* entry) { array.append(entry); }
void append(TbbVector& vector, long* entry) { vector.push_back(entry); }

/// The threads fill one container from empty, growth included, and then start on a new one.
template <class Container>
class Filling {
 public:
  Filling(int threads, std::int64_t size) : share_(size / threads), filled_(threads, Renew{this}) {}

  void fill(benchmark::State& state) {
    while (state.KeepRunningBatch(share_)) {
      Container& container = *container_;
      for (std::int64_t count = 0; count < share_; ++count) append(container, &entry_);
      filled_.arrive_and_wait();
    }
  }

 private:
  struct Renew {
    void operator()() const noexcept { filling->container_ = std::make_unique<Container>(); }
    Filling* filling;
  };

  std::int64_t share_;
  long entry_ = 0;
  std::unique_ptr<Container> container_ = std::make_unique<Container>();
  std::barrier<Renew> filled_;
};

class Filled {
 public:
  explicit Filled(std::size_t size) : values_(size, 1) {
    for (long& value : values_) array_.append(vector_.emplace_back(&value));
  }

  void walk_array(benchmark::State& state) {
    const concurrent::Guard guard;
    walk(state, [this] { return array_.reverse(); });
  }
  void walk_vector(benchmark::State& state) {
    walk(state, [this] { return std::views::reverse(vector_); });
  }

 private:
  template <class Reverse>
  void walk(benchmark::State& state, Reverse reverse) {
    while (state.KeepRunningBatch(std::ssize(values_))) {
      long sum = 0;
      for (const long* entry : reverse()) sum += *entry;
      benchmark::DoNotOptimize(opaque(sum));
    }
  }

  std::vector<long> values_;
  std::vector<long*> vector_;
  Array array_;
};

}  // namespace

void add_array_rows(Rows& rows) {
  for (const auto& [threads, size] : {std::pair{1, 1000}, {1, 1'000'000}, {2, 1'000'000}}) {
    rows.push_back({fmt::format("array append, {} entries, {} thread{}", size, threads,
                                threads == 1 ? "" : "s"),
                    with_world<Filling<Array>>(&Filling<Array>::fill, threads, size),
                    "tbb::concurrent_vector",
                    with_world<Filling<TbbVector>>(&Filling<TbbVector>::fill, threads, size),
                    at_most(1.3), threads});
  }
  for (const std::size_t size : {64UL, 100'000UL}) {
    rows.push_back({fmt::format("array reverse enumeration, {} entries", size),
                    with_world<Filled>(&Filled::walk_array, size), "std::vector",
                    with_world<Filled>(&Filled::walk_vector, size), at_most(1.5)});
  }
}

}  // namespace graft::bench
