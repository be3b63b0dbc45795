// How a method can refer to an instance of its own class without forming a reference cycle.
#include <gtest/gtest.h>

#include <utility>

#include <graft/graft.hpp>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

TEST(InstanceInNamedState, IsDestroyedWithTheRuntimeAlthoughItInheritsTheMethodThatUsesIt) {
  const Selector<long()> default_cents{"default_cents"};
  Weak<Cart> observer;
  {
    Runtime runtime;
    Patch patch{"shop"};
    const auto prototype = patch.state<Ref<Cart>>("prototype");
    patch.define<Cart>("Cart").method(
        default_cents, [prototype](Cart& /*self*/) { return prototype.get()->cents; });
    runtime.apply(std::move(patch));

    const Scope scope;
    observer = prototype.get(runtime.make<Cart>("Cart", 250));
    EXPECT_EQ(send(runtime.make<Cart>("Cart"), default_cents), 250);
  }
  free_retired();
  EXPECT_FALSE(observer.lock());
}

}  // namespace
}  // namespace graft::test
