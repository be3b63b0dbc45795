#include <graft/plugin.hpp>

GRAFT_PLUGIN("gifts", patch) {
  patch.extend("Cart").override(graft::Selector<long()>{"total"},
                                [](graft::Object& /*self*/) { return 0L; });
}
