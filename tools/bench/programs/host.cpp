// A small program, built with and without graft. With an argument it then stands idle, and prints
// its private memory in kilobytes, and how often its other threads woke.
#include <sys/resource.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <thread>

#ifndef WITHOUT_GRAFT
#include "counter.hpp"
#endif

namespace {

long sleeps_of_other_threads() {
  rusage process{};
  rusage thread{};
  getrusage(RUSAGE_SELF, &process);
  getrusage(RUSAGE_THREAD, &thread);
  return process.ru_nvcsw - thread.ru_nvcsw;
}

void stand_idle() {
  std::this_thread::sleep_for(std::chrono::milliseconds{200});  // For the last frees.
  const long before = sleeps_of_other_threads();
  std::this_thread::sleep_for(std::chrono::seconds{2});
  const long wake_ups = sleeps_of_other_threads() - before;
  std::ifstream status{"/proc/self/status"};
  std::string word;
  while (status >> word && word != "RssAnon:") continue;
  status >> word;
  std::cout << word << ' ' << wake_ups << '\n';
}

}  // namespace

int main(int argc, char** /*argv*/) {  // NOLINT(bugprone-exception-escape): that fails its row.
#ifndef WITHOUT_GRAFT
  using namespace graft::bench;
  graft::Runtime runtime;
  graft::Patch root{"root"};
  graft::Patch layer{"layer"};
  root.define<Counter>("Root").method(get, Get<0>{});
  layer.extend<Counter>("Root").override(get, Get<1>{});
  runtime.apply(std::move(root));
  runtime.apply(std::move(layer));
  {
    const graft::Scope scope;
    send(runtime.make<Counter>("Root"), get);
  }
  runtime.remove("layer");
#endif
  if (argc > 1) stand_idle();
}
