#include "loops.hpp"

GRAFT_PLUGIN("looper", patch) { graft::bench::define_looper(patch); }
