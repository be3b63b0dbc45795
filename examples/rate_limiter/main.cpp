// Replaces a rate limiter, under a logger and under load, and checks that it loses no count.
// It loads the plugins from its own directory.
#include <fmt/format.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <thread>
#include <vector>

#include "client.hpp"

namespace limiter {
namespace {

constexpr std::size_t client_count = 4;
constexpr std::size_t worker_count = 3;
constexpr int replacements = 100;

using Clients = std::array<graft::Ref<Client>, client_count>;
using Tally = std::array<Usage, client_count>;

/// Sends requests while `meanwhile(await_request)` runs. Returns what the workers were answered.
template <class Meanwhile>
Tally under_load(const Clients& clients, Meanwhile meanwhile) {
  std::array<Tally, worker_count> tallies{};
  std::atomic<std::size_t> sent{0};
  {
    std::vector<std::jthread> workers;
    workers.reserve(worker_count);
    for (Tally& tally : tallies) {
      workers.emplace_back([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          const std::size_t index = sent++ % client_count;
          const graft::Scope scope;
          ++(graft::send(clients[index], request) ? tally[index].admitted : tally[index].refused);
        }
      });
    }
    meanwhile([&] {
      for (const std::size_t before = sent; sent == before;) std::this_thread::yield();
    });
  }
  Tally sum{};
  for (const Tally& tally : tallies) {
    for (std::size_t index = 0; index < client_count; ++index) sum[index] += tally[index];
  }
  return sum;
}

/// Prints the plugins' counts beside the workers', and returns whether they agree.
bool compare(const Clients& clients, const Tally& answered) {
  const graft::Scope scope;
  bool agree = true;
  const auto row = [&](const std::string& name, Usage workers, Usage counted) {
    fmt::print("{:<9} admitted {} (counted {}), refused {} (counted {})\n", name, workers.admitted,
               counted.admitted, workers.refused, counted.refused);
    agree = agree && workers == counted;
  };
  Usage total;
  for (std::size_t index = 0; index < client_count; ++index) {
    row(fmt::format("client {}", index), answered[index], graft::send(clients[index], usage));
    total += answered[index];
  }
  graft::Class& all = graft::class_of(*clients.front());
  row("all", total, graft::send(all, usage));
  const long seen = graft::send(all, logged);
  fmt::print("the logger saw {} of {} requests\n", seen, total.admitted + total.refused);
  return agree && seen == total.admitted + total.refused;
}

bool run(const std::filesystem::path& directory) {
  graft::Runtime runtime;
  graft::Patch service{"service"};
  service.define<Client>("Client").method(request, [](Client&) { return true; });
  runtime.apply(std::move(service));

  const std::array versions{directory / "limiter-100.so", directory / "limiter-1000.so"};
  runtime.apply(graft::load(versions[0]));
  runtime.apply(graft::load(directory / "logger.so"));

  Clients clients;
  for (int id = 0; auto& client : clients) client = runtime.make<Client>("Client", id++);

  const Tally answered = under_load(clients, [&](const auto& await_request) {
    for (std::size_t count = 1; count <= replacements; ++count) {
      await_request();
      runtime.replace(graft::load(versions[count % versions.size()]));
    }
  });
  fmt::print("replaced the limiter {} times\n", replacements);
  const bool agree = compare(clients, answered);

  // The clients live on. Their state goes with its patch, and then so does the code that made it.
  runtime.commit(graft::Change{}.remove("limiter").remove("logger"));
  const bool freed = graft::Runtime::quiesce(std::chrono::seconds{30});
  const std::size_t mapped = graft::loaded_plugins().size();
  fmt::print("removed both; {} plugins are still mapped\n", mapped);
  return agree && freed && mapped == 0;
}

}  // namespace
}  // namespace limiter

int main() try {
  return limiter::run(std::filesystem::read_symlink("/proc/self/exe").parent_path()) ? 0 : 1;
} catch (const std::exception& error) {
  // NOLINTNEXTLINE(modernize-use-std-print): that may throw.
  std::fprintf(stderr, "rate-limiter: %s\n", error.what());
  return 1;
}
