// Promise 7: ranks, and `next` while layers come and go.
#include <algorithm>
#include <utility>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

/// Runs `work` the first time only.
Work once(Work work) {
  return [pending = std::make_shared<Work>(std::move(work))] {
    if (const Work now = std::exchange(*pending, nullptr)) now();
  };
}

class NextMethod : public ShopTest {
 public:
  /// Applies "low", "mid" and "top". The first call of "mid" runs `work` before its `next`.
  void stack_around(Work work) {
    runtime.apply(layer("low"));
    runtime.apply(Sketch{"mid"}.extend("Cart").override(total, once(std::move(work))));
    runtime.apply(layer("top"));
  }
};

TEST_F(NextMethod, TakesChangedArgumentsAnyNumberOfTimes) {
  const Selector<long(long)> add{"add:"};
  Patch patch{"adding"};
  patch.extend<Cart>("Cart").method(add,
                                    [](Cart& self, long cents) { return self.cents += cents; });
  patch.extend<Cart>("Gift").override(add, [](auto next, Cart&, long cents) {
    next(cents * 10);
    return next(cents);
  });
  runtime.apply(std::move(patch));
  const Scope scope;
  EXPECT_EQ(send(gift, add, 3), 33);
}

TEST_F(NextMethod, OverrideNeedNotTakeIt) {
  Patch patch{"free"};
  patch.extend<Cart>("Cart").override(total, [](Cart&) { return "free"; });
  runtime.apply(std::move(patch));
  runtime.apply(layer("top"));
  EXPECT_EQ(ask(cart), "top-Cart free");
}

TEST_F(NextMethod, HooksOnClassAndSubclassWorkInEitherOrder) {
  for (const Names& order : {Names{"Cart", "Gift"}, Names{"Gift", "Cart"}}) {
    for (const std::string& name : order) {
      runtime.apply(Sketch{name, "hook"}.extend(name).override(total));
      ask(gift);
    }
    EXPECT_EQ(ask(gift), "hook-Gift hook-Cart shop-Cart");
    runtime.commit(Change{}.remove("Cart").remove("Gift"));
  }
}

TEST_F(NextMethod, LayersComeOffInAnyOrder) {
  Names order{"a", "b", "c", "d"};
  do {
    Names left{"a", "b", "c", "d"};
    for (const std::string& name : left) runtime.apply(layer(name));
    for (const std::string& name : order) {
      runtime.remove(name);
      std::erase(left, name);
      std::string expected = "shop-Cart";
      for (const std::string& kept : left) expected.insert(0, kept + "-Cart ");
      ASSERT_EQ(ask(gift), expected);
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(NextMethod, ContinuesAfterItsOwnPatchWasRemoved) {
  stack_around([&] {
    runtime.remove("mid");
    on_other_thread(concurrent::collect);
  });
  EXPECT_EQ(ask(gift), "top-Cart mid-Cart low-Cart shop-Cart");
  EXPECT_EQ(ask(gift), "top-Cart low-Cart shop-Cart");
}

TEST_F(NextMethod, DoesNotCallItsOwnReplacement) {
  stack_around([&] { runtime.replace(layer("mid", "new")); });
  EXPECT_EQ(ask(gift), "top-Cart mid-Cart low-Cart shop-Cart");
  EXPECT_EQ(ask(gift), "top-Cart new-Cart low-Cart shop-Cart");
}

TEST_F(NextMethod, SeesWhatItsThreadInsertedBelowAndNotAbove) {
  stack_around([&] {
    runtime.apply(layer("under").below("mid"));
    runtime.apply(layer("over").above("mid"));
    runtime.remove("low");
  });
  EXPECT_EQ(ask(gift), "top-Cart mid-Cart under-Cart shop-Cart");
}

TEST_F(NextMethod, StaysBelowARemovedRankWhenNewPatchesArrive) {
  runtime.apply(Sketch{"mid"}.extend("Cart").override(total, once([&] {
                                                        runtime.remove("mid");
                                                        runtime.apply(layer("newer"));
                                                        runtime.apply(layer("newest"));
                                                      })));
  EXPECT_EQ(ask(gift), "mid-Cart shop-Cart");
}

TEST_F(NextMethod, OfAnOuterMethodFollowsAMoveMadeByAnInnerOne) {
  stack_around([&] { runtime.replace(shop("fixed")); });
  Patch patch{"twice"};
  patch.extend("Gift").override(total, [](auto next, Object&) {
    const std::string first = next();
    return first + ", " + next();
  });
  runtime.apply(std::move(patch));
  EXPECT_EQ(ask(gift),
            "top-Cart mid-Cart low-Cart fixed-Cart, top-Cart mid-Cart low-Cart fixed-Cart");
}

TEST_F(NextMethod, IgnoresAnotherThreadsCommit) {
  stack_around([&] {
    on_other_thread([&] {
      runtime.commit(Change{}.remove("mid").remove("low"));
      concurrent::collect();
    });
  });
  EXPECT_EQ(ask(gift), "top-Cart mid-Cart low-Cart shop-Cart");
}

TEST_F(NextMethod, FromAClassesOwnListSkipsItsNewCategories) {
  runtime.apply(Sketch{"box"}
                    .define("Box", "Cart")
                    .override(total, once([&] {
                                runtime.replace(
                                    Sketch{"box", "new"}.define("Box", "Cart").override(total));
                                runtime.apply(layer("late").extend("Box").override(total));
                              })));
  EXPECT_EQ(ask(make("Box")), "box-Box late-Cart shop-Cart");
}

TEST_F(NextMethod, ContinuesAfterTheWholeClassWasRemoved) {
  stack_around(
      [&] { runtime.commit(Change{}.remove("top").remove("mid").remove("low").remove("shop")); });
  EXPECT_EQ(ask(gift), "top-Cart mid-Cart low-Cart shop-Cart");
}

TEST_F(NextMethod, WithNothingLeftUnderItIsAnError) {
  runtime.apply(Sketch{"duty"}.extend("Cart").method(tax));
  runtime.apply(Sketch{"relief"}.extend("Cart").override(
      tax, [&] { runtime.commit(Change{}.remove("relief").remove("duty")); }));
  EXPECT_ERROR(ask(gift, tax), no_next_method, "-[Cart tax]", "relief");
}

TEST_F(NextMethod, IntoAnotherSignatureIsAnError) {
  runtime.apply(Sketch{"duty"}.extend("Cart").method(tax));
  runtime.apply(Sketch{"relief"}.extend("Cart").override(tax, [&] {
    Patch retyped{"duty"};
    retyped.extend("Cart").method(Selector<long()>{"tax"}, [](Object&) { return 1L; });
    runtime.commit(Change{}.remove("relief").replace(std::move(retyped)));
  }));
  EXPECT_ERROR(ask(gift, tax), signature_mismatch, "tax", "long ()");
}

using Rank = ShopTest;

TEST_F(Rank, NewestIsHighestUnlessItDeclaresOtherwise) {
  runtime.apply(layer("a"));
  runtime.apply(layer("b"));
  runtime.apply(layer("c").below("a"));
  runtime.apply(layer("d").above("a"));
  runtime.apply(layer("e"));
  EXPECT_EQ(runtime.patches(), (Names{"shop", "c", "a", "d", "b", "e"}));
  EXPECT_EQ(ask(cart), "e-Cart b-Cart d-Cart a-Cart c-Cart shop-Cart");
}

TEST_F(Rank, CategoryStaysAboveTheClassesOwnListAtAnyRank) {
  runtime.apply(layer("early").below("shop"));
  EXPECT_EQ(runtime.patches(), (Names{"early", "shop"}));
  EXPECT_EQ(ask(cart), "early-Cart shop-Cart");
}

TEST_F(Rank, SeveralDeclarationsTakeTheLowestBelowOrElseTheHighestAbove) {
  for (const char* name : {"a", "b", "c", "d"}) runtime.apply(layer(name));
  runtime.apply(layer("x").above("a").below("d").below("c"));
  runtime.apply(layer("y").above("c").above("a"));
  EXPECT_EQ(runtime.patches(), (Names{"shop", "a", "b", "x", "c", "y", "d"}));
}

TEST_F(Rank, ImpossibleDeclarationsAreRefused) {
  runtime.apply(layer("low"));
  runtime.apply(layer("high"));
  EXPECT_ERROR(runtime.apply(layer("new").above("high").below("low")), bad_rank, "new", "high");
  EXPECT_ERROR(runtime.apply(layer("new").above("low").below("low")), bad_rank, "new", "low");
  EXPECT_ERROR(runtime.apply(layer("new").above("ghost")), unknown_patch, "new", "ghost");
  EXPECT_ERROR(runtime.replace(layer("low").above("high")), bad_rank, "low", "high");
  EXPECT_EQ(runtime.patches(), (Names{"shop", "low", "high"}));
}

TEST_F(Rank, ReplaceKeepsItAndRemoveThenApplyDoesNot) {
  runtime.apply(layer("a"));
  runtime.apply(layer("b"));
  runtime.replace(layer("a", "a2").below("b"));
  EXPECT_EQ(ask(cart), "b-Cart a2-Cart shop-Cart");
  runtime.commit(Change{}.remove("a").apply(layer("a", "a3")));
  EXPECT_EQ(ask(cart), "a3-Cart b-Cart shop-Cart");
}

TEST_F(Rank, NeverRunsOutOfRoomBetweenTwoPatches) {
  runtime.apply(Sketch{"top"});
  Names expected = runtime.patches();
  std::string last = "top";
  for (int count = 0; count < 600; ++count) {
    // The same gap from below, the same from above, then a zigzag that halves it each time.
    const bool above = count < 200 || (count >= 400 && count % 2 == 0);
    std::string anchor = above ? "shop" : "top";
    if (count >= 400) anchor = last;
    last = std::to_string(count);
    runtime.apply(above ? Sketch{last}.above(anchor) : Sketch{last}.below(anchor));
    expected.insert(std::ranges::find(expected, anchor) + (above ? 1 : 0), last);
  }
  EXPECT_EQ(runtime.patches(), expected);
}

}  // namespace
}  // namespace graft::test
