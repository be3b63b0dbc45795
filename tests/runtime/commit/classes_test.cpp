// Promise 8: live objects get the fix, and keep working when their class has gone.
#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

using Replace = ShopTest;
using Remove = ShopTest;

Patch boxes_of_gift_carts() {
  Patch patch{"boxes"};
  patch.define<GiftCart>("Box", "Cart");
  return patch;
}

TEST_F(Replace, GivesLiveObjectsTheNewMethods) {
  const Ref<Class> before = runtime.find_class("Gift");
  gift->cents = 7;
  EXPECT_EQ(ask(gift), "shop-Cart");
  runtime.replace(shop("fixed").method(tax).class_method(tax));
  EXPECT_EQ(ask(gift), "fixed-Cart");
  EXPECT_EQ(ask(gift, tax), "fixed-Gift");
  EXPECT_EQ(ask(before, tax), "fixed+Gift");
  EXPECT_EQ(gift->cents, 7);
  EXPECT_TRUE(runtime.find_class("Gift") == before);

  runtime.replace(shop());
  EXPECT_ERROR(ask(gift, tax), unknown_selector, "tax");
  EXPECT_ERROR(ask(before, tax), unknown_selector, "tax");
}

TEST_F(Replace, KeepsOthersCategoriesAndSubclassesAttached) {
  runtime.apply(layer("sale").define("Box", "Gift").override(total));
  const Ref<Cart> box = make("Box");
  EXPECT_EQ(ask(box), "sale-Box sale-Cart shop-Cart");
  runtime.replace(shop("fixed"));
  EXPECT_EQ(ask(box), "sale-Box sale-Cart fixed-Cart");
}

TEST_F(Replace, RemovesAClassThatItNoLongerDefines) {
  runtime.replace(Sketch{"shop", "small"}.define("Cart").method(total));
  EXPECT_FALSE(runtime.find_class("Gift"));
  EXPECT_EQ(ask(cart), "small-Cart");
  EXPECT_EQ(ask(gift), "shop-Cart");
}

TEST_F(Replace, CanChangeTheSuperclass) {
  runtime.apply(Sketch{"bags"}.define("Bag").method(total).class_method(tax));
  runtime.apply(Sketch{"boxes"}.define("Box", "Cart"));
  runtime.apply(Sketch{"crates"}.define("Crate", "Box").override(total));
  const Ref<Cart> crate = make("Crate");
  EXPECT_EQ(ask(crate), "crates-Crate shop-Cart");

  runtime.replace(Sketch{"boxes"}.define("Box", "Bag"));
  EXPECT_EQ(ask(crate), "crates-Crate bags-Bag");
  EXPECT_EQ(ask(class_of(*crate), tax), "bags+Bag");
  runtime.remove("shop");
  runtime.apply(Sketch{"sale"}.extend("Bag").override(total));
  EXPECT_EQ(ask(crate), "crates-Crate sale-Bag bags-Bag");
}

TEST_F(Replace, CanSwapAClassWithItsSuperclass) {
  runtime.replace(Sketch{"shop"}.define("Cart", "Gift").define("Gift").method(total));
  EXPECT_EQ(ask(cart), "shop-Gift");
  EXPECT_EQ(ask(gift), "shop-Gift");
}

TEST_F(Replace, RefusesCycles) {
  EXPECT_ERROR(runtime.apply(Sketch{"p"}.define("Box", "Box")), bad_hierarchy, "Box");
  EXPECT_ERROR(runtime.apply(Sketch{"p"}.define("A", "B").define("B", "C").define("C", "B")),
               bad_hierarchy, "\"p\"");
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift"));
  EXPECT_ERROR(runtime.replace(Sketch{"shop"}.define("Cart", "Box").define("Gift", "Cart")),
               bad_hierarchy, "shop");
  EXPECT_EQ(ask(make("Box")), "shop-Cart");
}

TEST_F(Replace, RefusesAnEndlessChainAndTakesALongOne) {
  const auto chain = [](int length) {
    Sketch sketch{"chain"};
    for (int level = 1; level <= length; ++level) {
      sketch.define(std::to_string(level), level == 1 ? "Cart" : std::to_string(level - 1));
    }
    return sketch;
  };
  runtime.apply(chain(200));
  EXPECT_ERROR(runtime.replace(chain(1100)), bad_hierarchy, "1024");
  EXPECT_EQ(ask(make("200")), "shop-Cart");
}

TEST_F(Replace, ChangesHowDeepTheSubclassesOfAMovedClassAre) {
  const auto name = [](int depth) { return depth == 1 ? "Cart" : std::to_string(depth); };
  Sketch chain{"chain"};
  for (int depth = 2; depth < 1023; ++depth) chain.define(name(depth), name(depth - 1));
  runtime.apply(chain);
  runtime.apply(Sketch{"boxes"}.define("Box", name(1022)));
  runtime.apply(Sketch{"crates"}.define("Crate", "Box"));
  const auto pallets = [] { return std::move(Sketch{"pallets"}.define("Pallet", "Crate")); };
  EXPECT_ERROR(runtime.apply(pallets()), bad_hierarchy, "Pallet", "1024");

  runtime.replace(Sketch{"boxes"}.define("Box", "Cart"));
  EXPECT_TRUE(runtime.dry_run(Change{}.apply(pallets())).conflicts.empty());
  runtime.apply(Sketch{"bags"}.define("Bag", "Box"));
  runtime.replace(Sketch{"boxes"}.define("Box", name(1022)));
  EXPECT_ERROR(runtime.apply(Sketch{"sacks"}.define("Sack", "Bag")), bad_hierarchy, "Sack", "1024");
}

class ChangedStateType : public ShopTest {
 public:
  ChangedStateType() { runtime.apply(Sketch{"boxes"}.define("Box", "Cart")); }
};

TEST_F(ChangedStateType, IsRefusedWhileInstancesLive) {
  Ref<Cart> box;
  on_other_thread([&] { box = make("Box"); });
  EXPECT_ERROR(runtime.replace(boxes_of_gift_carts()), state_in_use, "boxes", "Box", "instance");
  box.reset();
  runtime.replace(boxes_of_gift_carts());
  EXPECT_EQ(ask(runtime.make<GiftCart>("Box")), "shop-Cart");
  EXPECT_ERROR(make("Box"), state_mismatch, "Box", "GiftCart");
}

TEST_F(ChangedStateType, IsRefusedWhileAnotherPatchHasACategory) {
  runtime.apply(Sketch{"labels"}.extend("Box").class_method(tax));
  EXPECT_ERROR(runtime.replace(boxes_of_gift_carts()), state_in_use, "Box", "labels",
               "remove those first");
  runtime.commit(
      Change{}.replace(boxes_of_gift_carts()).replace(Sketch{"labels"}.extend("Box").method(tax)));
  EXPECT_EQ(ask(runtime.make<GiftCart>("Box"), tax), "labels-Box");
}

TEST_F(ChangedStateType, IsRefusedWhileAnotherPatchHasASubclass) {
  runtime.apply(Sketch{"crates"}.define("Crate", "Box"));
  EXPECT_ERROR(runtime.replace(boxes_of_gift_carts()), state_in_use, "Box", "Crate", "crates");
  runtime.commit(Change{}.replace(boxes_of_gift_carts()).remove("crates"));
  EXPECT_TRUE(runtime.make<GiftCart>("Box"));
}

TEST_F(ChangedStateType, IsRefusedWhileItsOwnSubclassHasInstances) {
  runtime.replace(Sketch{"boxes"}.define("Box", "Cart").define("Crate", "Box"));
  const Ref<Cart> crate = make("Crate");
  Patch patch = boxes_of_gift_carts();
  patch.define<GiftCart>("Crate", "Box");
  EXPECT_ERROR(runtime.replace(std::move(patch)), state_in_use, "Box", "Crate", "instance");
}

TEST_F(ChangedStateType, NeverReachesAnInstanceMadeByAnOlderScope) {
  Ref<Cart> old;
  {
    const Scope scope{runtime};
    on_other_thread([&] {
      Patch patch = boxes_of_gift_carts();
      patch.extend<GiftCart>("Box").override(
          total, [](GiftCart& self) { return std::to_string(self.wrapping); });
      runtime.replace(std::move(patch));
    });
    old = make("Box");
  }
  free_retired();
  EXPECT_EQ(ask(old), "shop-Cart");
}

TEST_F(Remove, BaseClassBeforeItsDependantsIsRefusedNamingThem) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift"));
  runtime.apply(Sketch{"wrap"}.extend("Gift").method(tax));
  EXPECT_ERROR(runtime.remove("shop"), has_dependants, "shop", "Gift", "Box", "boxes", "wrap");
  EXPECT_ERROR(runtime.replace(Sketch{"shop"}.define("Cart")), has_dependants, "Gift", "boxes");
  EXPECT_EQ(ask(gift, tax), "wrap-Gift");
}

TEST_F(Remove, CountsACategoryWithoutMethodsAsADependant) {
  runtime.apply(Sketch{"empty"}.extend("Gift"));
  EXPECT_ERROR(runtime.remove("shop"), has_dependants, "Gift", "empty");
}

TEST_F(Remove, HidesTheClassFromLookupAndMake) {
  const Ref<Class> handle = runtime.find_class("Cart");
  runtime.remove("shop");
  EXPECT_FALSE(runtime.find_class("Cart"));
  EXPECT_ERROR(make("Cart"), unknown_class, "Cart");
  EXPECT_ERROR(graft::make<Cart>(*handle), unknown_class, "Cart", "removed");
  EXPECT_ERROR(runtime.apply(layer("sale")), unknown_class, "Cart");
}

TEST_F(Remove, LeavesInstancesTheirWholeChainAsItWas) {
  runtime.apply(layer("sale").class_method(tax));
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift").override(total));
  runtime.apply(Sketch{"labels"}.extend("Box").override(total));
  const Ref<Cart> box = make("Box");
  runtime.commit(Change{}.remove("boxes").remove("labels"));

  runtime.replace(layer("sale", "later").method(tax));
  runtime.commit(Change{}.remove("sale").remove("shop"));
  cart.reset();
  gift.reset();
  free_retired();
  EXPECT_EQ(ask(box), "labels-Box boxes-Box sale-Cart shop-Cart");
  EXPECT_EQ(ask(class_of(*box), tax), "sale+Cart");
  EXPECT_ERROR(ask(box, tax), unknown_selector, "-[Box tax]");
}

TEST_F(Remove, LeavesNothingThatBlocksACommit) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Cart").method(tax));
  const Ref<Cart> box = make("Box");
  runtime.remove("boxes");
  runtime.apply(Sketch{"duty"}.extend("Cart").method(tax));
  runtime.apply(boxes_of_gift_carts());
  EXPECT_EQ(ask(box, tax), "boxes-Box");
  EXPECT_EQ(ask(runtime.make<GiftCart>("Box"), tax), "duty-Cart");
}

TEST_F(Remove, ThenApplyMakesANewClass) {
  runtime.commit(Change{}.remove("shop").apply(shop("second")));
  EXPECT_EQ(ask(cart), "shop-Cart");
  EXPECT_EQ(ask(make("Cart")), "second-Cart");
  cart.reset();
  free_retired();
  EXPECT_EQ(ask(make("Cart")), "second-Cart");
}

TEST_F(Remove, LeavesAClassHandleSafeButNotItsMethods) {
  runtime.apply(Sketch{"boxes"}.define("Box").class_method(tax));
  const Ref<Class> handle = runtime.find_class("Box");
  Ref<Cart> box = make("Box");
  runtime.remove("boxes");
  free_retired();
  EXPECT_EQ(ask(handle, tax), "boxes+Box");
  box.reset();
  free_retired();
  EXPECT_EQ(handle->name(), "Box");
  EXPECT_ERROR(ask(handle, tax), unknown_class, "Box");
  EXPECT_ERROR(graft::make<Cart>(*handle), unknown_class, "Box");
}

TEST_F(Remove, RacingWithSendsToAClassHandleGivesAnAnswerOrAnError) {
  for (int round = 0; round < 30; ++round) {
    runtime.apply(
        Sketch{"boxes"}.define("Box").class_method(tax).extend("Box").class_override(tax));
    const Ref<Class> handle = runtime.find_class("Box");
    const BusyThread sender{[&] {
      try {
        EXPECT_EQ(ask(handle, tax), "boxes+Box boxes+Box");
        EXPECT_EQ(ask(class_of(*graft::make<Cart>(*handle)), tax), "boxes+Box boxes+Box");
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::unknown_class);
      }
    }};
    runtime.remove("boxes");
    free_retired();
    sender.await_round();
  }
}

}  // namespace
}  // namespace graft::test
