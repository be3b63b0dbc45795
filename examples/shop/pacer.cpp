// Does one thing 100 times a second, for tools/demo --measure. It shares a CPU with what is
// measured, so it makes few system calls of its own, and prepares its requests beforehand.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* usage =
    "usage: shop-pacer replace SOCKET PLUGIN...   asks the endpoint for each plugin in turn\n"
    "       shop-pacer dlopen PLUGIN              maps a new sealed copy, and unmaps the last\n"
    "Does that 100 times a second until SIGTERM, then prints the rate that it reached. The paths\n"
    "of a replace are absolute, and escaped as in a URL.\n";

void require(bool succeeded, std::string_view what) {
  if (!succeeded) throw std::system_error{errno, std::generic_category(), std::string{what}};
}

/// Returns the steps a second. One that is late does not delay those after it.
template <class Step>
double pace(Step step) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  const auto start = Clock::now();
  for (long steps = 1;; ++steps) {
    step();
    const auto left = std::max<Clock::duration>(start + steps * 10ms - Clock::now(), 0ms);
    const timespec pause{.tv_sec = 0, .tv_nsec = left / 1ns};
    if (sigtimedwait(&stop, nullptr, &pause) == SIGTERM) {
      return static_cast<double>(steps) /
             std::chrono::duration<double>{Clock::now() - start}.count();
    }
  }
}

int connect_to(std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) throw std::length_error{"the socket's path is long"};
  std::ranges::copy(path, std::begin(address.sun_path));
  const int server = socket(AF_UNIX, SOCK_STREAM, 0);
  require(connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, path);
  return server;
}

void ask(int server, std::string_view request) {
  require(send(server, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request),
          "send");
  std::string response;
  std::array<char, 1024> piece{};
  while (!response.ends_with("}\n")) {  // Its body is one line of JSON.
    const ssize_t count = recv(server, piece.data(), piece.size(), 0);
    if (count <= 0) throw std::runtime_error{"the server closed the connection"};
    response.append(piece.data(), static_cast<std::size_t>(count));
  }
  if (!response.starts_with("HTTP/1.1 200")) throw std::runtime_error{response};
}

double replace_in_turn(std::string_view socket, std::span<char*> plugins) {
  std::vector<std::string> requests;
  for (const char* plugin : plugins) {
    requests.push_back(fmt::format("POST /replace?file={} HTTP/1.1\r\nHost: shop\r\n\r\n", plugin));
  }
  const int server = connect_to(socket);
  std::size_t turn = 0;
  return pace([&] { ask(server, requests[turn++ % requests.size()]); });
}

/// What the kernel and the C library do for a replace, and nothing else.
double map_copies(const char* plugin) {
  std::ifstream file{plugin, std::ios::binary};
  require(file.is_open(), plugin);
  const std::string bytes{std::istreambuf_iterator<char>{file}, {}};
  const auto map_copy = [&bytes, process = getpid()] {
    const int copy = memfd_create("copy", MFD_ALLOW_SEALING);
    require(write(copy, bytes.data(), bytes.size()) == std::ssize(bytes) &&
                fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0,
            "cannot make a sealed copy");
    void* library = dlopen(fmt::format("/proc/{}/fd/{}", process, copy).c_str(), RTLD_NOW);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
    if (library == nullptr) throw std::runtime_error{dlerror()};
    return std::pair{library, copy};
  };
  map_copy();  // This one stays, and so do the libraries that it needs, as in a server.
  auto latest = map_copy();
  return pace([&] {
    const auto [library, copy] = std::exchange(latest, map_copy());
    dlclose(library);
    close(copy);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments{argv, static_cast<std::size_t>(argc)};
  const std::string_view action = argc > 1 ? arguments[1] : "";
  if (action == "replace" && argc > 3) {
    fmt::print("{:.0f}\n", replace_in_turn(arguments[2], arguments.subspan(3)));
  } else if (action == "dlopen" && argc == 3) {
    fmt::print("{:.0f}\n", map_copies(arguments[2]));
  } else {
    std::cerr << usage;
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "shop-pacer: " << error.what() << '\n';
  return 1;
}
