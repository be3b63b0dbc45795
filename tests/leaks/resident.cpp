// Stays mapped, and keeps a block in a static until the process ends.
#include <graft/plugin.hpp>

namespace {
const graft::concurrent::Vector<int> table(100);
}

GRAFT_PLUGIN("resident", patch) { patch.define<graft::Object>("Resident"); }
