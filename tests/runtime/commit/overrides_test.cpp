// Promise 6: no accidental override. Each error names the class, the selector and both owners.
#include <set>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

using Overrides = ShopTest;

TEST_F(Overrides, CategoryCannotSilentlyHideAMethod) {
  EXPECT_ERROR(runtime.apply(Sketch{"accident"}.extend("Cart").method(total)), accidental_override,
               "patch \"accident\": -[Cart total] would hide the method from patch \"shop\"; use "
               ".override if that is intended");
  EXPECT_EQ(ask(cart), "shop-Cart");
}

TEST_F(Overrides, CategoryCannotHideAnotherFromAboveOrSlipUnderIt) {
  runtime.apply(Sketch{"duty"}.extend("Cart").method(tax));
  EXPECT_ERROR(runtime.apply(Sketch{"rival"}.extend("Cart").method(tax)), accidental_override,
               "-[Cart tax]", "duty", "rival");
  EXPECT_ERROR(runtime.apply(Sketch{"rival"}.below("duty").extend("Cart").method(tax)),
               accidental_override, "-[Cart tax]", "duty", "rival");
}

TEST_F(Overrides, ConflictInADistantSuperclassIsAConflict) {
  EXPECT_ERROR(runtime.apply(Sketch{"accident"}.define("Box", "Gift").method(total)),
               accidental_override, "-[Box total]", "-[Cart total]", "accident", "shop");
}

TEST_F(Overrides, OnePatchCannotHideItsOwnMethod) {
  EXPECT_ERROR(runtime.apply(Sketch{"p"}.define("Box").method(tax).extend("Box").method(tax)),
               accidental_override, "-[Box tax]");
  runtime.apply(Sketch{"p"}.define("Box").method(tax).extend("Box").override(tax));
  EXPECT_EQ(ask(make("Box"), tax), "p-Box p-Box");
}

TEST_F(Overrides, SuperclassCannotGainWhatASubclassHas) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift").method(tax));
  EXPECT_ERROR(runtime.apply(Sketch{"duty"}.extend("Cart").method(tax)), accidental_override,
               "-[Cart tax]", "-[Box tax]", "boxes", "duty");
  EXPECT_ERROR(runtime.replace(shop().method(tax)), accidental_override, "-[Gift tax]",
               "-[Box tax]", "boxes", "shop");

  runtime.commit(Change{}
                     .apply(Sketch{"duty"}.extend("Cart").method(tax))
                     .replace(Sketch{"boxes"}.define("Box", "Gift").override(tax)));
  EXPECT_EQ(ask(make("Box"), tax), "boxes-Box duty-Cart");
}

TEST_F(Overrides, SubclassIsCheckedWhenOneCommitAddsToItAndToItsSuperclass) {
  runtime.apply(Sketch{"wrap"}.extend("Gift").method(tax));
  EXPECT_ERROR(
      runtime.apply(Sketch{"duty"}.extend("Gift").override(total).extend("Cart").method(tax)),
      accidental_override, "-[Cart tax]", "wrap", "duty");
}

TEST_F(Overrides, ClassCannotGainWhatItsCategoryHas) {
  runtime.apply(Sketch{"wrap"}.extend("Gift").method(tax));
  EXPECT_ERROR(runtime.replace(shop().method(tax)), accidental_override, "-[Gift tax]", "wrap",
               "shop");
}

TEST_F(Overrides, OverrideThatComesUnderItsMethodIsToldToRankHigher) {
  EXPECT_ERROR(runtime.commit(Change{}
                                  .apply(Sketch{"relief"}.extend("Cart").override(tax))
                                  .apply(Sketch{"duty"}.extend("Cart").method(tax))),
               accidental_override, "patch \"relief\": the override", "duty", "rank it above");
}

TEST_F(Overrides, UnrelatedClassesAndSidesDoNotConflict) {
  runtime.apply(Sketch{"p"}.define("Box", "Cart").method(tax).extend("Gift").method(tax));
  runtime.apply(Sketch{"q"}.extend("Cart").class_method(total));
  EXPECT_EQ(ask(gift, tax), "p-Gift");
  EXPECT_EQ(ask(class_of(*gift)), "q+Cart");
}

TEST_F(Overrides, NeedSomethingUnderThem) {
  EXPECT_ERROR(runtime.apply(Sketch{"typo"}.extend("Gift").override(tax)), nothing_to_override,
               "typo", "-[Gift tax]", ".method");
  EXPECT_ERROR(runtime.apply(Sketch{"typo"}.extend("Gift").class_override(total)),
               nothing_to_override, "typo", "+[Gift total]", ".class_method");
}

TEST_F(Overrides, RankedBelowTheirMethodBreakBothRules) {
  runtime.apply(Sketch{"duty"}.extend("Cart").method(tax));
  const Change early = Change{}.apply(Sketch{"early"}.below("duty").extend("Cart").override(tax));
  std::set<ErrorCode> codes;
  for (const Error& conflict : runtime.dry_run(early).conflicts) codes.insert(conflict.code());
  EXPECT_TRUE(codes == (std::set{ErrorCode::accidental_override, ErrorCode::nothing_to_override}));
}

TEST_F(Overrides, WhatOthersBuildOnCannotGo) {
  runtime.apply(Sketch{"duty"}.extend("Cart").method(tax));
  runtime.apply(Sketch{"relief"}.extend("Gift").override(tax));
  EXPECT_ERROR(runtime.remove("duty"), nothing_to_override, "-[Gift tax]", "relief", "duty");
  EXPECT_ERROR(runtime.replace(Sketch{"duty"}), nothing_to_override, "-[Gift tax]", "relief",
               "duty");

  runtime.commit(Change{}.remove("duty").apply(Sketch{"levy"}.extend("Cart").method(tax)));
  EXPECT_EQ(ask(gift, tax), "relief-Gift levy-Cart");
}

TEST_F(Overrides, AreCheckedByNameAndNeedTheSameSignature) {
  const Selector<long(int)> narrow{"weigh:"};
  const Selector<long(double)> wide{"weigh:"};
  const auto weighing = [](std::string_view name, const auto& selector, bool overrides) {
    Patch patch{name};
    const auto one = [](Object&, auto) { return 1L; };
    overrides ? patch.extend("Cart").override(selector, one)
              : patch.extend("Cart").method(selector, one);
    return patch;
  };
  runtime.apply(weighing("scale", narrow, false));
  EXPECT_ERROR(runtime.apply(weighing("other", wide, false)), accidental_override, "-[Cart weigh:]",
               "scale", "other");
  EXPECT_ERROR(runtime.apply(weighing("other", wide, true)), signature_mismatch, "-[Cart weigh:]",
               "scale", "other", "long (int)", "long (double)");

  runtime.apply(weighing("other", narrow, true));
  EXPECT_ERROR(runtime.replace(weighing("scale", wide, false)), signature_mismatch,
               "-[Cart weigh:]", "scale", "other", "long (int)", "long (double)");
}

TEST_F(Overrides, ClassMethodsAreProtectedToo) {
  runtime.apply(Sketch{"meta"}.extend("Cart").class_method(tax));
  EXPECT_ERROR(runtime.apply(Sketch{"accident"}.extend("Gift").class_method(tax)),
               accidental_override, "+[Gift tax]", "meta", "accident", ".class_override");
}

TEST_F(Overrides, ClassMethodsAreCheckedAgainstTheRootsAnyObjectMethods) {
  runtime.apply(Sketch{"meta"}.extend("Gift").class_method(tax));
  EXPECT_ERROR(runtime.apply(Sketch{"any"}.extend("Cart").any_method(tax)), accidental_override,
               "+[Gift tax]", "-[Cart tax]", "meta", "any");

  runtime.commit(Change{}
                     .apply(Sketch{"any"}.extend("Cart").any_method(tax))
                     .replace(Sketch{"meta"}.extend("Gift").class_override(tax)));
  EXPECT_EQ(ask(class_of(*gift), tax), "meta+Gift any-Cart");
  EXPECT_ERROR(runtime.replace(Sketch{"any"}.extend("Cart").method(tax)), nothing_to_override,
               "+[Gift tax]", "meta", "\"any\"");
}

TEST_F(Overrides, NewSuperclassIsCheckedForAllDescendants) {
  runtime.apply(Sketch{"boxes"}.define("Box"));
  runtime.apply(Sketch{"crates"}.define("Crate", "Box").method(total));
  EXPECT_ERROR(runtime.replace(Sketch{"boxes"}.define("Box", "Gift")), accidental_override,
               "-[Crate total]", "crates", "shop");

  runtime.commit(Change{}
                     .replace(Sketch{"boxes"}.define("Box", "Gift"))
                     .replace(Sketch{"crates"}.define("Crate", "Box").override(total)));
  EXPECT_ERROR(runtime.replace(Sketch{"boxes"}.define("Box")), nothing_to_override,
               "-[Crate total]", "crates", "shop");
}

}  // namespace
}  // namespace graft::test
