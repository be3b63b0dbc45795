// Wraps whatever answers requests. It counts them all, and logs each client's first refusal.
#include <fmt/format.h>

#include <atomic>

#include "client.hpp"

GRAFT_PLUGIN("logger", patch) {
  const auto seen = patch.state<std::atomic<long>>("seen");
  const auto reported = patch.object_state<std::atomic_flag>("reported");

  patch.extend<limiter::Client>("Client")
      .override(limiter::request,
                [seen, reported](auto next, limiter::Client& self) {
                  const bool served = next();
                  ++seen.get();
                  if (!served && !reported.get(self).test_and_set())
                    fmt::print("log: client {} is over its limit\n", self.id);
                  return served;
                })
      .class_method(limiter::logged, [seen](graft::Class&) { return seen.get().load(); });
}
