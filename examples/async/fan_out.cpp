// oneTBB's parallel_for. Each request prices its items on all threads, in its own version. A thread
// that waits for its items steals those of other requests, inside its own request's scope.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <iostream>
#include <vector>

#include "prices.hpp"

namespace {

using namespace prices;

constexpr long requests = 100;
constexpr std::size_t items_in_request = 200;
constexpr long list_price = 1000;

bool serve(graft::Runtime& runtime) {
  // Not a plain scope, which would share the view of a request that this thread is waiting in.
  const graft::Snapshot request = graft::Snapshot::newest();
  const graft::Scope scope{request};

  std::vector<Item*> items(items_in_request);
  std::vector<long> quoted(items.size());
  tbb::parallel_for(std::size_t{0}, items.size(), [&](std::size_t index) {
    const graft::Scope part{request};
    items[index] = graft::autorelease(runtime.make<Item>("Item", list_price));
    quoted[index] = graft::send(items[index], price);
  });

  // The items are alive until the request ends, whichever threads made them.
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (quoted[index] + graft::send(items[index], discount) != list_price) return false;
  }
  return true;
}

}  // namespace

int main() try {
  graft::Runtime runtime;
  runtime.apply(with_discount(0));
  std::atomic<long> consistent{0};

  constexpr int threads = 4;
  const tbb::global_control limit{tbb::global_control::max_allowed_parallelism, threads};
  tbb::task_arena{threads}.execute([&] {
    tbb::parallel_for(0L, requests, [&](long number) {
      {
        // In a view of its own, since a commit moves the view of the scope that it is made in.
        const graft::Scope apart{graft::Snapshot::newest()};
        runtime.replace(with_discount(number));
      }
      if (serve(runtime)) ++consistent;
    });
  });
  std::cout << consistent << " requests saw one version\n";
  return consistent == requests ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
