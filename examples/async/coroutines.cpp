// Boost.Asio coroutines. Each request is suspended half way, is patched under meanwhile, and goes
// on in another thread pool. Its snapshot carries its view and its autoreleased item across.
#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <iostream>
#include <thread>

#include "prices.hpp"

namespace {

namespace asio = boost::asio;
using namespace prices;

constexpr long requests = 100;
constexpr long list_price = 1000;

struct Server {
  graft::Runtime runtime;
  asio::thread_pool front{2};
  asio::thread_pool back{2};
  std::atomic<long> consistent{0};
  std::atomic<long> moved{0};
};

asio::awaitable<void> check_out(Server& server, graft::Snapshot request, Item* item, long quoted,
                                std::thread::id first_thread) {
  co_await asio::post(asio::use_awaitable);
  const graft::Scope scope{request};
  if (quoted + graft::send(item, discount) == list_price) ++server.consistent;
  if (std::this_thread::get_id() != first_thread) ++server.moved;
}

asio::awaitable<void> serve(Server& server, long number) {
  const graft::Snapshot request = graft::Snapshot::newest();
  Item* item = nullptr;
  long quoted = 0;
  {
    const graft::Scope scope{request};  // Closed before each co_await.
    item = graft::autorelease(server.runtime.make<Item>("Item", list_price));
    quoted = graft::send(item, price);
  }
  server.runtime.replace(with_discount(number));  // As an operator might, just now.
  co_await asio::co_spawn(server.back,
                          check_out(server, request, item, quoted, std::this_thread::get_id()),
                          asio::use_awaitable);
}  // The item is released here.

}  // namespace

int main() try {
  Server server;
  server.runtime.apply(with_discount(0));
  for (long number = 1; number <= requests; ++number)
    asio::co_spawn(server.front, serve(server, number), asio::detached);
  server.front.join();
  server.back.join();
  std::cout << server.moved << " requests changed threads, and " << server.consistent
            << " saw one version\n";
  return server.consistent == requests ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
