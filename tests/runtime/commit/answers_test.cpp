// The cache of answers that a commit gives to an edited class and to its subclasses.
#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"

namespace graft::test {
namespace {

using Answers = ShopTest;

TEST_F(Answers, SubclassesSendAChangedMethodWithoutAllocating) {
  runtime.apply(Sketch{"more"}.define("Box", "Gift"));
  const Ref<Cart> box = make("Box");
  const Selector<long()> weight{"weight"};
  Patch patch{"weights"};
  patch.extend<Cart>("Cart").method(weight, [](Cart&) { return 3L; });
  runtime.apply(std::move(patch));

  const Scope scope;
  EXPECT_FALSE(with_failed_allocation(
      0, [&] { EXPECT_EQ(send(cart, weight) + send(gift, weight) + send(box, weight), 9); }));
}

TEST_F(Answers, ReachNoClassThatAnswersOtherwise) {
  runtime.apply(Sketch{"more"}
                    .define("Own", "Gift")
                    .override(total)
                    .define("UnderOwn", "Own")
                    .define("Apart", "Gift")
                    .inherit({.superclass = false}));
  runtime.apply(layer("sale"));
  EXPECT_EQ(ask(gift), "sale-Cart shop-Cart");
  EXPECT_EQ(ask(make("Own")), "more-Own sale-Cart shop-Cart");
  EXPECT_EQ(ask(make("UnderOwn")), "more-Own sale-Cart shop-Cart");
  EXPECT_ERROR(ask(make("Apart")), unknown_selector, "Apart");

  runtime.apply(Sketch{"both"}.extend("Cart").method(tax).any_method(Question{"any"}));
  EXPECT_ERROR(ask(class_of(*gift), tax), unknown_selector, "Gift");
}

TEST_F(Answers, DoNotLetAMessagePastAHookThatHasNotRun) {
  int runs = 0;
  Patch lazy{"lazy"};
  lazy.define<Cart>("Lazy", "Cart").on_initialize([&runs](Class&) { ++runs; });
  lazy.define<Cart>("UnderLazy", "Lazy");
  lazy.define<Cart>("LazyRoot").on_initialize([&runs](Class&) { runs += 10; });
  lazy.define<Cart>("UnderRoot", "LazyRoot");
  runtime.apply(std::move(lazy));
  runtime.apply(
      Sketch{"taxes"}.extend("Cart").class_method(tax).extend("LazyRoot").class_method(tax));

  EXPECT_EQ(ask(runtime.find_class("UnderLazy"), tax), "taxes+Cart");
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(ask(runtime.find_class("UnderRoot"), tax), "taxes+LazyRoot");
  EXPECT_EQ(runs, 11);
}

TEST_F(Answers, LastUntilTheirLastHolderLetsGo) {
  const long before = live_blocks();
  runtime.apply(layer("sale"));
  runtime.apply(Sketch{"gifts"}.extend("Gift").method(tax));
  free_retired();
  EXPECT_EQ(ask(cart), "sale-Cart shop-Cart");
  runtime.commit(Change{}.remove("sale").remove("gifts"));
  runtime.apply(Sketch{"flush"}.extend("Cart").extend("Gift"));
  runtime.remove("flush");
  EXPECT_EQ(live_blocks(), before);
}

}  // namespace
}  // namespace graft::test
