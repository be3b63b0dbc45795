// A program that uses graft::concurrent alone: one thread reads routes while another replaces them.
#include <atomic>
#include <chrono>
#include <iostream>
#include <thread>

#include <graft/concurrent.hpp>

namespace {

constexpr int last_port = 1000;

struct Route {
  int port;
};

using Routes = graft::concurrent::PointerArray<Route>;

int newest_port(const Routes& routes) {
  const graft::concurrent::Guard guard;
  const auto newest_first = routes.reverse();
  return newest_first.size() == 0 ? 0 : (*newest_first.begin())->port;
}

}  // namespace

int main() {
  Routes routes;
  std::atomic<int> freed{0};
  std::thread reader{[&] {
    while (newest_port(routes) != last_port) std::this_thread::yield();
  }};

  for (int port = 1; port <= last_port; ++port) {
    Route* old = routes.get(0);
    routes.append(new Route{port});
    if (old == nullptr) continue;
    routes.remove_if([old](const Route* route) { return route == old; });
    graft::concurrent::defer([old, &freed] {
      delete old;
      ++freed;
    });
  }
  reader.join();

  if (!graft::concurrent::quiesce(std::chrono::seconds{60})) return 1;
  std::cout << "routes " << routes.count() << ", freed " << freed << '\n';
  delete routes.get(0);
}
