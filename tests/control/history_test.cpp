// What the history holds on to, which no answer shows.
#include "runtime/control/history.hpp"

#include "runtime/commit/amend.hpp"
#include "tests/control/fixture.hpp"

namespace graft::test {
namespace {

TEST(History, DoesNotGrowWithCommitsThatAmendClasses) {
  Host host;
  const control::History history{host.runtime, {}};
  for (int round = 0; round < 20; ++round) {
    const Scope scope;
    const Ref<Class> cart = host.runtime.find_class("Cart");
    const detail::ClassNode& node = detail::Access::node(*cart)->pair->node(detail::Side::instance);
    detail::amend(host.runtime, [&](detail::Amendments& amendments) {
      amendments.of(node.shape_in(amendments.view).own());
    });
  }
  EXPECT_EQ(history.version(), statistics().version);
  EXPECT_EQ(history.commits().size(), 2U);

  host.runtime.apply(own_layer("own"));
  EXPECT_EQ(history.commits().size(), 2U);
  EXPECT_EQ(history.commits().front()->command, "start");
}

}  // namespace
}  // namespace graft::test
