// The count of mixed answers, with a commit placed exactly between a request's two sends.
#include "examples/shop/audit.hpp"

#include <thread>
#include <utility>

#include <gtest/gtest.h>

#include "examples/shop/shop.hpp"

namespace shop {
namespace {

class MixedAnswers : public testing::Test {
 protected:
  /// From here on, the first `total` has another thread commit the sale before it returns.
  void SetUp() override {
    runtime.apply(shop_patch());
    graft::Patch trigger{"trigger"};
    trigger.extend<Cart>("Cart").override(total, [this](auto next, Cart&) {
      const long cents = next();
      if (!std::exchange(committed, true)) {
        std::thread{[this] { runtime.apply(graft::load(SHOP_DIRECTORY "/sale-10.so")); }}.join();
      }
      return cents;
    });
    runtime.apply(std::move(trigger));
  }

  graft::Runtime runtime;
  Audit audit;
  bool committed = false;
  const std::vector<Item> items{{"tea", 2, 500}};
};

TEST_F(MixedAnswers, AreCountedWithAScopePerSend) {
  const graft::Ref<Cart> cart = runtime.make<Cart>("Cart", items);
  Quote answer;
  {
    const graft::Scope scope{runtime};
    answer.total = graft::send(cart, total);
  }
  {
    const graft::Scope scope{runtime};
    answer.receipt = graft::send(cart, receipt);
  }

  audit.check(answer);

  EXPECT_EQ(answer.total, 1000);
  EXPECT_EQ(sum(answer.receipt), 900);
  EXPECT_EQ(audit.mixed(), 1U);
}

TEST_F(MixedAnswers, DoNotAriseWithTheServersOneScope) {
  const Quote during = quote(runtime, items);
  ASSERT_TRUE(committed);
  const Quote after = quote(runtime, items);

  audit.check(during);
  audit.check(after);

  EXPECT_EQ(during.total, 1000);
  EXPECT_EQ(after.total, 900);
  EXPECT_EQ(audit.mixed(), 0U);
}

}  // namespace
}  // namespace shop
