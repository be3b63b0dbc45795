// Loses a block as it loads, in a function that each build of it names differently.
#include <cstring>

#include <graft/plugin.hpp>

namespace {
// NOLINTNEXTLINE(readability-identifier-naming): a macro.
[[gnu::noinline]] void LOSE() { std::memset(graft::concurrent::allocate(77), 0, 1); }
}  // namespace

GRAFT_PLUGIN("loser", patch) {
  LOSE();
  patch.define<graft::Object>("Loser");
}
