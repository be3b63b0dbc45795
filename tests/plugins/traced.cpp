// The plugin whose frames the tools must name.
#include "traced.hpp"

namespace {

[[gnu::noinline]] long call_from_plugin(void (*callback)()) {
  callback();
  const volatile long result = 1;
  return result;
}

[[gnu::noinline]] long increment_in_plugin(volatile long* counter, long count) {
  for (long index = 0; index < count; ++index) *counter = *counter + 1;
  return *counter;
}

}  // namespace

// The additions keep the thunks on the stack.
GRAFT_PLUGIN("traced", patch) {
  patch.extend<Tracer>("Tracer")
      .method(call_back,
              [](Tracer& /*self*/, void (*callback)()) { return call_from_plugin(callback) + 1; })
      .method(call_back_again,
              [](Tracer& /*self*/, void (*callback)()) { return call_from_plugin(callback) + 2; })
      .method(increment, [](Tracer& /*self*/, volatile long* counter, long count) {
        // Samples in the method itself: a leaf function may have no frame that leads to its caller.
        const long value = increment_in_plugin(counter, count);
        for (long index = 0; index < count; ++index) *counter = *counter - 1;
        return value;
      });
}
