// An HTTP server that prices shopping carts, and whose prices are patched while it serves.
#include <charconv>
#include <csignal>
#include <exception>
#include <iostream>
#include <optional>
#include <span>

#include <fmt/format.h>
#include <graft/control.hpp>
#include <graft/graft.hpp>

#include "api.hpp"
#include "audit.hpp"
#include "http_server.hpp"
#include "shop.hpp"

namespace {

constexpr const char* usage =
    "usage: shop-server SOCKET PLUGIN-DIRECTORY [WORKERS]   (1 to 64; default 4)\n"
    "Serves POST /quote on a free port of 127.0.0.1, and prints its address. The graft command\n"
    "patches it through the socket. SIGUSR1 prints its counts, and SIGINT or SIGTERM stops it.\n";

struct Options {
  const char* socket = nullptr;
  const char* plugins = nullptr;
  shop::HttpOptions http;
};

/// Nothing if the arguments are wrong.
std::optional<Options> parse_options(std::span<char*> arguments) {
  if (arguments.size() < 3 || arguments.size() > 4) return {};
  Options options{arguments[1], arguments[2], {}};
  if (arguments.size() == 3) return options;
  const std::string_view text = arguments[3];
  unsigned& workers = options.http.workers;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), workers);
  if (error != std::errc{} || end != text.end() || workers < 1 || workers > 64) return {};
  return options;
}

/// Keeps them for `sigwait`. Call it before any thread starts, so that they all inherit the mask.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void serve(const Options& options) {
  const sigset_t signals = block_signals();

  graft::Runtime runtime;
  runtime.apply(shop::shop_patch());
  const graft::control::Endpoint control{runtime, options.socket, {options.plugins}};

  shop::Audit audit;
  const shop::HttpServer server{
      [&](const shop::Request& request) { return shop::answer(runtime, audit, request); },
      options.http};
  std::cout << "listening on http://127.0.0.1:" << server.port() << '\n' << std::flush;

  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGUSR1;) {
    const shop::HttpCounts counts = server.counts();
    std::cout << fmt::format("requests={} failures={} mixed={}\n", counts.requests, counts.failures,
                             audit.mixed())
              << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto options = parse_options({argv, static_cast<std::size_t>(argc)});
  if (!options) {
    std::cerr << usage;
    return 2;
  }
  try {
    serve(*options);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "shop-server: " << error.what() << '\n';
    return 1;
  }
}
