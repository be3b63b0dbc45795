// Usage: traced-host crash|spin|stacktrace|race PLUGIN...
// Loads and unloads all but the last plugin, and then does the named thing in the last one's code.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <fstream>
#include <span>
#include <stacktrace>
#include <string_view>
#include <thread>

#include "traced.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test, as it should.
int main(int argc, char** argv) {
  const std::span arguments{argv, static_cast<std::size_t>(argc)};
  const std::string_view mode = arguments[1];
  graft::Runtime runtime;
  graft::Patch host{"host"};
  host.define<Tracer>("Tracer");
  runtime.apply(std::move(host));
  for (const char* file : arguments.subspan(2, arguments.size() - 3)) {
    runtime.apply(graft::load(file));
    runtime.remove("traced");
    if (!graft::Runtime::quiesce(std::chrono::minutes{1})) return 1;
  }
  runtime.apply(graft::load(arguments.back()));

  const graft::Ref<Tracer> tracer = runtime.make<Tracer>("Tracer");
  const auto send = [&](const auto& selector, auto... values) {
    const graft::Scope scope;
    graft::send(tracer, selector, values...);
  };
  volatile long counter = 0;
  if (mode == "crash") {
    send(call_back_again, +[] { static_cast<void>(std::raise(SIGSEGV)); });
  } else if (mode == "spin") {
    send(increment, &counter, 50'000'000L);
  } else if (mode == "race") {
    std::atomic<bool> has_written{false};  // Relaxed, so that it orders nothing.
    const std::jthread writer{[&] {
      counter = 1;
      has_written.store(true, std::memory_order_relaxed);
    }};
    while (!has_written.load(std::memory_order_relaxed)) std::this_thread::yield();
    send(increment, &counter, 1L);
  } else {
    if (daemon(1, 0) != 0) return 1;
    closefrom(3);
    send(call_back, +[] { std::ofstream{"stacktrace"} << std::stacktrace::current() << "end\n"; });
    _exit(0);
  }
}
