// A small plugin. The benchmark makes many from it, by changing the digits of its name and version.
#include "counter.hpp"

GRAFT_PLUGIN("small-000000", patch) {
  using graft::bench::Counter;
  patch.extend<Counter>("Root").override(graft::bench::get, [](auto next, Counter&) {
    static const char* volatile version = "version-000000";
    return next() + *version;
  });
}
