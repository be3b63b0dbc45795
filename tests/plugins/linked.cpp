// A plugin that exports all its symbols, and has private libraries.
#include "linked.hpp"

#include "probe.hpp"

[[gnu::noinline]] long probe_own_function() { return 2; }
const volatile long probe_own_constant = 2;
long probe_own_variable = 2;
thread_local long probe_own_thread_local = 2;

namespace {

long (*const volatile stored_function)() = probe_own_function;

/// One decimal digit for each kind of relocation.
long read_own_symbols(probe::Gauge& /*self*/) {
  long (*const volatile function)() = probe_own_function;
  long digits = 0;
  for (const long digit : {probe_own_function(), function(), stored_function(),
                           long{probe_own_constant}, probe_own_variable, probe_own_thread_local}) {
    digits = (10 * digits) + digit;
  }
  return digits;
}

}  // namespace

GRAFT_PLUGIN("linked", patch) {
  patch.extend<probe::Gauge>("Gauge")
      .override(probe::reading, [](probe::Gauge& /*self*/) { return probe_get_rate(); })
      .method(graft::Selector<long()>{"readOwnSymbols"}, read_own_symbols);
}
