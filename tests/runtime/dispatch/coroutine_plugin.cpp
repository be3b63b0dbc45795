// An unloadable plugin whose methods are coroutines.
#include <generator>
#include <string>

#include <graft/graft.hpp>

#include "tests/runtime/dispatch/coroutine_types.hpp"

GRAFT_PLUGIN("coroutines", patch) {
  const std::string label = "a label that is allocated by the plugin";
  patch.extend("Cart")
      .method(graft::test::list_labels,
              [label](graft::Object& /*self*/) -> std::generator<std::string> {
                co_yield label;
                co_yield label + ", again";
              })
      .method(graft::test::fetch_label,
              [label](graft::Object& /*self*/) -> graft::test::LazyTask<std::string> {
                co_return label;
              });
}
