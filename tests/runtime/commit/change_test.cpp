// Applying, replacing and removing, alone and several as one, and dry runs.
#include <set>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

using Commit = ShopTest;

TEST_F(Commit, VersionsComeFromOneClockAndAreCounted) {
  Runtime other;
  const Statistics before = statistics();
  const Version first = runtime.apply(layer("sale"));
  const Version second = other.apply(shop());
  EXPECT_ERROR(other.remove("sale"), unknown_patch, "sale");
  EXPECT_GT(first, before.version);
  EXPECT_GT(second, first);
  EXPECT_EQ(statistics().version, second);
  EXPECT_EQ(statistics().commits, before.commits + 2);
  EXPECT_EQ(statistics().refused_commits, before.refused_commits + 1);
}

TEST_F(Commit, IfVersionRefusesOnceItsOwnRuntimeHasMovedOn) {
  const Version seen = runtime.apply(layer("sale"));
  const Shop other;
  const Version next = runtime.commit(Change{}.if_version(seen).apply(layer("tax")));

  EXPECT_ERROR(runtime.commit(Change{}.if_version(seen).remove("sale")), stale_version,
               std::to_string(seen), std::to_string(next));
  EXPECT_ERROR(runtime.commit(Change{}.if_version(next + 1).remove("sale")), stale_version);
  EXPECT_ERROR(runtime.commit(Change{}.if_version(seen)), stale_version);
  EXPECT_EQ(runtime.dry_run(Change{}.if_version(seen).remove("sale")).conflicts.at(0).code(),
            ErrorCode::stale_version);
  EXPECT_EQ(runtime.patches(), (Names{"shop", "sale", "tax"}));
}

TEST_F(Commit, RuntimesAreSeparateNamespaces) {
  const Shop other;
  runtime.apply(layer("sale").define("Box"));
  EXPECT_EQ(ask(other.cart), "shop-Cart");
  EXPECT_FALSE(other.runtime.find_class("Box"));
  EXPECT_NE(&class_of(*other.cart), &class_of(*cart));
}

TEST_F(Commit, WrongPatchNamesAreRefused) {
  EXPECT_ERROR(runtime.apply(Sketch{"shop"}), duplicate_patch, "shop", "replace");
  EXPECT_ERROR(runtime.replace(layer("ghost")), unknown_patch, "ghost", "apply");
  EXPECT_ERROR(runtime.remove("ghost"), unknown_patch, "ghost", "check its name");
  EXPECT_EQ(runtime.patches(), Names{"shop"});
}

TEST_F(Commit, PatchThatWasGivenAwayIsRefused) {
  Sketch sale = layer("sale");
  runtime.apply(sale);
  EXPECT_ERROR(runtime.replace(sale), invalid_argument, "moved from");
}

TEST_F(Commit, MissingClassIsNamed) {
  EXPECT_ERROR(runtime.apply(Sketch{"p"}.extend("Ghost")), unknown_class, "\"p\"", "Ghost");
  EXPECT_ERROR(runtime.apply(Sketch{"p"}.define("Box", "Ghost")), unknown_class, "\"p\"", "Ghost");
}

TEST_F(Commit, SecondDefinitionOfAClassIsRefused) {
  EXPECT_ERROR(runtime.apply(Sketch{"rival"}.define("Cart")), duplicate_class, "Cart", "rival",
               "shop");
  EXPECT_ERROR(runtime.commit(
                   Change{}.apply(Sketch{"one"}.define("Box")).apply(Sketch{"two"}.define("Box"))),
               duplicate_class, "Box", "\"one\"", "\"two\"");
  EXPECT_ERROR(Sketch{"p"}.define("Box").define("Box"), duplicate_class, "Box");
}

TEST_F(Commit, SelectorGivenTwiceIsRefused) {
  EXPECT_ERROR(runtime.apply(layer("sale").extend("Cart").override(total)), duplicate_method,
               "sale", "-[Cart total]");
  Patch patch{"overload"};
  patch.define("Box")
      .method(Selector<int()>{"size"}, [](Object&) { return 1; })
      .method(Selector<long()>{"size"}, [](Object&) { return 1L; });
  EXPECT_ERROR(runtime.apply(std::move(patch)), duplicate_method, "-[Box size]");
}

TEST_F(Commit, SeveralStepsAreOneVersion) {
  runtime.apply(layer("old"));
  const std::uint64_t before = statistics().commits;
  runtime.commit(
      Change{}.remove("old").apply(layer("a")).replace(shop("new")).apply(layer("b").below("a")));
  EXPECT_EQ(statistics().commits, before + 1);
  EXPECT_EQ(ask(gift), "a-Cart b-Cart new-Cart");
}

TEST_F(Commit, StepMayRelyOnALaterOne) {
  runtime.commit(Change{}
                     .apply(Sketch{"category"}.extend("Crate").override(tax))
                     .apply(Sketch{"sub"}.define("Crate", "Box"))
                     .apply(Sketch{"base"}.define("Box").method(tax)));
  EXPECT_EQ(ask(make("Crate"), tax), "category-Crate base-Box");
  runtime.commit(Change{}.remove("base").remove("sub").remove("category"));
  EXPECT_EQ(runtime.patches(), Names{"shop"});
}

TEST_F(Commit, PatchNamedByTwoStepsIsRefused) {
  EXPECT_ERROR(runtime.commit(Change{}.apply(layer("sale")).apply(layer("sale"))), duplicate_patch,
               "sale");
  EXPECT_ERROR(runtime.commit(Change{}.apply(layer("sale")).remove("sale")), invalid_argument,
               "sale");
  EXPECT_ERROR(runtime.commit(Change{}.remove("shop").remove("shop")), unknown_patch, "shop");
  EXPECT_EQ(runtime.patches(), Names{"shop"});
}

TEST_F(Commit, RefusedLastStepUndoesAll) {
  runtime.apply(layer("old"));
  const Version before = statistics().version;
  EXPECT_ERROR(runtime.commit(Change{}
                                  .remove("old")
                                  .replace(shop("new"))
                                  .apply(layer("sale").define("Box"))
                                  .apply(Sketch{"accident"}.extend("Gift").method(total))),
               accidental_override, "accident");
  EXPECT_EQ(statistics().version, before);
  EXPECT_EQ(runtime.patches(), (Names{"shop", "old"}));
  EXPECT_FALSE(runtime.find_class("Box"));
  EXPECT_EQ(ask(gift), "old-Cart shop-Cart");
}

TEST_F(Commit, RefusedCategoryDoesNotShowAfterTheNextCommit) {
  EXPECT_ERROR(runtime.apply(Sketch{"accident"}.extend("Cart").method(total).method(tax)),
               accidental_override, "accident");
  runtime.apply(layer("sale"));
  EXPECT_EQ(ask(cart), "sale-Cart shop-Cart");
  EXPECT_ERROR(ask(cart, tax), unknown_selector, "tax");
}

TEST_F(Commit, EmptyChangeChangesNothing) {
  const Version before = statistics().version;
  EXPECT_EQ(runtime.commit(Change{}), before);
  EXPECT_TRUE(runtime.dry_run(Change{}).methods.empty());
}

TEST_F(Commit, TwoThreadsAddingMethodsToOneClassLoseNone) {
  std::vector<Version> versions(200);
  on_threads(2, [&](int thread) {
    for (auto index = static_cast<std::size_t>(thread); index < versions.size(); index += 2) {
      const std::string name = std::to_string(index);
      versions[index] = runtime.apply(Sketch{name}.extend("Cart").method(Question{name}));
      EXPECT_EQ(ask(gift, Question{name}), name + "-Cart");
    }
  });
  EXPECT_EQ(std::set(versions.begin(), versions.end()).size(), versions.size());
  for (std::size_t index = 0; index < versions.size(); ++index) {
    const std::string name = std::to_string(index);
    ASSERT_EQ(ask(gift, Question{name}), name + "-Cart");
  }
}

TEST_F(Commit, OfRacingRivalsOneWins) {
  std::atomic<int> refused{0};
  on_threads(4, [&](int thread) {
    const auto apply = [&] {
      runtime.apply(Sketch{std::to_string(thread)}.extend("Cart").method(tax));
    };
    if (throws(apply, ErrorCode::accidental_override, {})) ++refused;
  });
  EXPECT_EQ(refused, 3);
  EXPECT_EQ(ask(cart, tax), runtime.patches().back() + "-Cart");
}

using DryRuns = ShopTest;

TEST_F(DryRuns, ListTheMethodsAndChangeNothing) {
  runtime.apply(layer("old"));
  Change change =
      Change{}
          .remove("old")
          .replace(shop("new"))
          .apply(Sketch{"duty"}.define("Box").class_method(tax).extend("Gift").method(tax));
  const Statistics before = statistics();

  const DryRun result = runtime.dry_run(change);
  EXPECT_TRUE(result.conflicts.empty());
  EXPECT_TRUE(result.methods == (std::vector<MethodChange>{
                                    {MethodChange::Kind::added, "Box", true, "tax", "duty"},
                                    {MethodChange::Kind::removed, "Cart", false, "total", "old"},
                                    {MethodChange::Kind::replaced, "Cart", false, "total", "shop"},
                                    {MethodChange::Kind::added, "Gift", false, "tax", "duty"}}));
  EXPECT_EQ(statistics().version, before.version);
  EXPECT_EQ(runtime.patches(), (Names{"shop", "old"}));
  EXPECT_FALSE(runtime.find_class("Box"));
  EXPECT_EQ(ask(gift), "old-Cart shop-Cart");
  EXPECT_ERROR(ask(gift, tax), unknown_selector, "tax");

  runtime.commit(std::move(change));
  EXPECT_EQ(ask(gift), "new-Cart");
  EXPECT_EQ(ask(gift, tax), "duty-Gift");
}

TEST_F(DryRuns, ListEveryConflictWithTheThrownOneFirst) {
  Change change = Change{}.apply(Sketch{"bad"}.extend("Gift").method(total).override(tax));
  const std::uint64_t refusals = statistics().refused_commits;
  const DryRun result = runtime.dry_run(change);
  ASSERT_EQ(result.conflicts.size(), 2U);
  EXPECT_NE(result.conflicts[0].code(), result.conflicts[1].code());
  EXPECT_EQ(statistics().refused_commits, refusals);
  EXPECT_TRUE(throws([&] { runtime.commit(std::move(change)); }, result.conflicts[0].code(),
                     {result.conflicts[0].what()}));
}

TEST_F(DryRuns, ReportARefusedClassWithoutMethods) {
  const DryRun result = runtime.dry_run(Change{}.apply(layer("bad").define("Cart")));
  ASSERT_EQ(result.conflicts.size(), 1U);
  EXPECT_EQ(result.conflicts[0].code(), ErrorCode::duplicate_class);
  EXPECT_TRUE(result.methods.empty());
}

}  // namespace
}  // namespace graft::test
