// Protocol classes, inheritance flags and the public search, a hazard at a time.
#include <string>
#include <utility>

#include <graft/search.hpp>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

/// The shop, and two protocols that nothing adopts yet: Audited overrides `total`, and Taxed
/// brings `tax`.
class Protocols : public ShopTest {
 public:
  Protocols() {
    runtime.apply(Sketch{"audit"}.protocol("Audited").override(total));
    runtime.apply(Sketch{"taxes"}.protocol("Taxed").method(tax));
  }

  static Sketch adoption(std::string_view class_name, std::string_view protocol) {
    return std::move(Sketch{"adoption"}.extend(class_name).adopt(protocol));
  }

  /// Each method that a search for `total` from Gift finds, as `patch-Class`.
  [[nodiscard]] Names walk(Inheritance inheritance = {}) const {
    const Scope scope;
    Names places;
    for (auto result = search(class_of(*gift), total, {.inheritance = inheritance}); result;
         result = result.next()) {
      places.push_back(result.method().patch + '-' + result.method().class_name);
    }
    return places;
  }

  /// Gives Gift a method in each kind of list.
  void fill_every_list() {
    runtime.apply(Sketch{"log"}.protocol("Logged").override(total));
    runtime.apply(
        Sketch{"adoption"}.extend("Gift").adopt("Audited").adopt("Logged").override(total));
    runtime.apply(layer("sale").extend("Audited").override(total));
  }

  void expect_refusal(Patch patch, ErrorCode code,
                      std::initializer_list<std::string_view> phrases) {
    const Names patches = runtime.patches();
    const Names places = walk();
    const Version version = statistics().version;
    EXPECT_TRUE(throws([&] { runtime.apply(std::move(patch)); }, code, phrases));
    EXPECT_EQ(statistics().version, version);
    EXPECT_EQ(runtime.patches(), patches);
    EXPECT_EQ(walk(), places);
  }
};

TEST_F(Protocols, WalkingOverriddenMethodsVisitsEachOnce) {
  fill_every_list();
  EXPECT_EQ(walk(), (Names{"adoption-Gift", "log-Logged", "sale-Audited", "audit-Audited",
                           "sale-Cart", "shop-Cart"}));
  EXPECT_EQ(ask(gift), "adoption-Gift log-Logged sale-Audited audit-Audited sale-Cart shop-Cart");
}

TEST_F(Protocols, EachFlagOfASearchLeavesOutItsPart) {
  fill_every_list();
  EXPECT_EQ(walk({.categories = false}),
            (Names{"log-Logged", "sale-Audited", "audit-Audited", "shop-Cart"}));
  EXPECT_EQ(walk({.protocol_classes = false}), (Names{"adoption-Gift", "sale-Cart", "shop-Cart"}));
  EXPECT_EQ(walk({.protocol_categories = false}),
            (Names{"adoption-Gift", "log-Logged", "audit-Audited", "sale-Cart", "shop-Cart"}));
  EXPECT_EQ(walk({.superclass = false}),
            (Names{"adoption-Gift", "log-Logged", "sale-Audited", "audit-Audited"}));
}

TEST_F(Protocols, AClassesFlagsDoNotReachItsSuperclass) {
  runtime.apply(layer("sale")
                    .define("Box", "Cart")
                    .inherit({.categories = false})
                    .extend("Box")
                    .override(total));
  EXPECT_EQ(ask(make("Box")), "sale-Cart shop-Cart");
}

TEST_F(Protocols, OneAdoptedAtTwoLevelsRunsOnceAtTheFarther) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift").adopt("Audited"));
  runtime.apply(adoption("Gift", "Audited").override(total));
  EXPECT_EQ(ask(make("Box")), "adoption-Gift audit-Audited shop-Cart");
  runtime.replace(Sketch{"adoption"}.extend("Gift").override(total));
  EXPECT_EQ(ask(make("Box")), "audit-Audited adoption-Gift shop-Cart");
}

TEST_F(Protocols, RivalsAreRefusedUnlessTheAdopterOverrides) {
  runtime.apply(Sketch{"duty"}.protocol("Dutiable").method(tax));
  expect_refusal(adoption("Cart", "Taxed").adopt("Dutiable"), ErrorCode::accidental_override,
                 {"-[Dutiable tax]", "-[Taxed tax]", "\"duty\"", "\"taxes\"", "\"Cart\""});
  runtime.apply(adoption("Cart", "Taxed").adopt("Dutiable").override(tax));
  EXPECT_EQ(ask(gift, tax), "adoption-Cart duty-Dutiable");
}

TEST_F(Protocols, AConflictInASuperclassComesBackAsAConflict) {
  runtime.apply(
      adoption("Cart", "Taxed").adopt("Dutiable").override(tax).protocol("Dutiable").method(tax));
  const Scope scope;
  EXPECT_EQ(search(class_of(*gift), tax).kind(), SearchResult::Kind::found);
  const SearchResult result =
      search(class_of(*gift), "tax", {.inheritance = {.categories = false}});
  ASSERT_EQ(result.kind(), SearchResult::Kind::conflict);
  EXPECT_EQ(result.method().class_name, "Dutiable");
  EXPECT_EQ(result.hidden().class_name, "Taxed");
  EXPECT_EQ(result.next().kind(), SearchResult::Kind::found);
  EXPECT_EQ(result.next().next().kind(), SearchResult::Kind::not_found);
  EXPECT_EQ(result.next().next().next().kind(), SearchResult::Kind::not_found);
}

TEST_F(Protocols, OneOwnersMethodCanBeFoundAndCalled) {
  fill_every_list();
  const Scope scope;
  const SearchResult winner = search(class_of(*gift), total);
  EXPECT_EQ(winner.from("adoption").method(), winner.method());
  EXPECT_EQ(winner.from("audit").call(gift, total), "audit-Audited sale-Cart shop-Cart");
  EXPECT_EQ(winner.from("audit").from("sale").method().class_name, "Cart");
  EXPECT_EQ(winner.from("taxes").kind(), SearchResult::Kind::not_found);
  EXPECT_ERROR(winner.from("taxes").call(gift, total), unknown_selector, "Gift");
  EXPECT_ERROR(winner.call(cart, total), invalid_argument, "-[Gift total]");
  EXPECT_ERROR(winner.call(class_of(*gift), total), invalid_argument, "-[Gift total]");
  EXPECT_ERROR(winner.call(gift, tax), signature_mismatch, "tax");
  EXPECT_ERROR(winner.call(gift, Selector<int()>{"total"}), signature_mismatch, "total");
}

TEST_F(Protocols, NextFromACalledResultKeepsToTheFlagsOfTheSearch) {
  fill_every_list();
  const Scope scope;
  const auto call = [&](Inheritance inheritance) {
    return search(class_of(*gift), total, {.inheritance = inheritance}).call(gift, total);
  };
  EXPECT_EQ(call({.protocol_classes = false}), "adoption-Gift sale-Cart shop-Cart");
  EXPECT_ERROR(call({.superclass = false}), no_next_method, "-[Audited total]");
}

TEST_F(Protocols, AStaleResultGivesAnError) {
  EXPECT_ERROR(search(class_of(*gift), total), no_scope, "graft::Scope");
  const SearchResult closed = [&] {
    const Scope scope;
    return search(class_of(*gift), total);
  }();
  EXPECT_EQ(closed.kind(), SearchResult::Kind::found);
  EXPECT_ERROR(closed.method(), no_scope, "search again");

  const Scope scope;
  const SearchResult moved = search(class_of(*gift), total);
  runtime.apply(layer("sale"));
  EXPECT_ERROR(moved.next(), no_scope, "search again");
  EXPECT_ERROR(moved.from("shop"), no_scope, "search again");
  EXPECT_ERROR(moved.call(gift, total), no_scope, "search again");
}

TEST_F(Protocols, ACategoryMakesAMessagedClassAdoptAndRemovingItUndoesThat) {
  const auto expect_plain = [&] {
    EXPECT_EQ(ask(gift), "shop-Cart");
    EXPECT_ERROR(ask(gift, tax), unknown_selector, "tax");
    EXPECT_ERROR(ask(class_of(*gift), tax), unknown_selector, "tax");
  };
  const auto expect_adopted = [&] {
    EXPECT_EQ(ask(gift), "audit-Audited shop-Cart");
    EXPECT_EQ(ask(gift, tax), "taxes-Taxed");
    EXPECT_EQ(ask(class_of(*gift), tax), "rates+Taxed");
  };
  runtime.apply(Sketch{"rates"}.extend("Taxed").class_method(tax));
  expect_plain();
  {
    const Scope older;
    on_other_thread([&] {
      runtime.apply(adoption("Cart", "Taxed").extend("Gift").adopt("Audited"));
      expect_adopted();
    });
    expect_plain();
  }
  {
    const Scope older;
    on_other_thread([&] {
      runtime.remove("adoption");
      expect_plain();
    });
    expect_adopted();
  }
  expect_plain();
}

TEST_F(Protocols, GainingASelectorThatAnAdopterHasIsRefused) {
  runtime.apply(adoption("Cart", "Taxed"));
  expect_refusal(Sketch{"late"}.extend("Taxed").method(total), ErrorCode::accidental_override,
                 {"-[Taxed total]", "-[Cart total]", "\"late\"", "\"shop\""});
  EXPECT_ERROR(runtime.replace(Sketch{"taxes"}.protocol("Taxed").method(total)),
               accidental_override, "-[Taxed total]", "-[Cart total]", "\"taxes\"", "\"shop\"");
  EXPECT_EQ(ask(cart, tax), "taxes-Taxed");
}

TEST_F(Protocols, AnOverrideNeedsSomethingUnderItInEachAdopter) {
  expect_refusal(adoption("Cart", "Audited"), ErrorCode::accidental_override, {"-[Audited total]"});
  expect_refusal(Sketch{"bags"}.define("Bag").adopt("Audited"), ErrorCode::nothing_to_override,
                 {"-[Audited total]", "\"Bag\""});
}

TEST_F(Protocols, RemovingAnAdoptedOneIsRefusedNamingTheAdopter) {
  runtime.apply(adoption("Gift", "Taxed"));
  EXPECT_ERROR(runtime.remove("taxes"), has_dependants, "\"Taxed\"", "\"Gift\"", "\"adoption\"");
  EXPECT_EQ(ask(gift, tax), "taxes-Taxed");
  runtime.commit(Change{}.remove("taxes").remove("adoption"));
  EXPECT_ERROR(ask(gift, tax), unknown_selector, "tax");
}

TEST_F(Protocols, NextGoesOnUnderAnAdoptionThatTheThreadHasJustRemoved) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift").adopt("Audited"));
  const Ref<Cart> box = make("Box");
  const Work leave = [&] { runtime.remove("adoption"); };
  runtime.apply(Sketch{"once"}.protocol("Once").override(total, leave));
  runtime.apply(layer("sale").extend("Box").override(total).extend("Gift").override(total));

  runtime.apply(adoption("Box", "Once"));
  EXPECT_EQ(ask(box), "sale-Box once-Once audit-Audited sale-Gift sale-Cart shop-Cart");
  runtime.apply(adoption("Gift", "Once"));
  EXPECT_EQ(ask(box), "sale-Box audit-Audited sale-Gift once-Once sale-Cart shop-Cart");

  // Here the protocol goes too.
  runtime.apply(adoption("Gift", "Brief").protocol("Brief").override(total, leave));
  EXPECT_EQ(ask(gift), "sale-Gift adoption-Brief sale-Cart shop-Cart");
  EXPECT_EQ(ask(gift), "sale-Gift sale-Cart shop-Cart");
}

TEST_F(Protocols, AnInstanceOfARemovedClassKeepsItsProtocols) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift").adopt("Audited").adopt("Taxed"));
  const Ref<Cart> box = make("Box");
  runtime.remove("boxes");
  runtime.remove("taxes");
  runtime.replace(Sketch{"audit", "new"}.protocol("Audited").override(total));
  free_retired();
  EXPECT_EQ(ask(box), "audit-Audited shop-Cart");
  EXPECT_EQ(ask(box, tax), "taxes-Taxed");
}

TEST_F(Protocols, ARequiredMethodMustComeWithTheAdoptionAndStay) {
  runtime.apply(Sketch{"billing"}.protocol("Billable").require(tax));
  expect_refusal(adoption("Gift", "Billable"), ErrorCode::missing_requirement,
                 {"\"Billable\"", "-[Gift tax]"});
  Patch other_signature{"other"};
  other_signature.extend<Cart>("Gift").adopt("Billable").method(Selector<int()>{"tax"}, [](Cart&) {
    return 0;
  });
  expect_refusal(std::move(other_signature), ErrorCode::missing_requirement,
                 {"-[Gift tax]", "\"other\""});

  runtime.apply(Sketch{"vat"}.extend("Cart").method(tax));
  runtime.apply(adoption("Gift", "Billable"));
  EXPECT_EQ(ask(gift, tax), "vat-Cart");
  EXPECT_ERROR(runtime.remove("vat"), missing_requirement, "-[Gift tax]");
  EXPECT_ERROR(runtime.replace(Sketch{"billing"}.protocol("Billable").class_require(tax)),
               missing_requirement, "+[Gift tax]");
}

TEST_F(Protocols, AnAdoptersStateMustFitTheProtocols) {
  const Selector<long()> wrapping{"wrapping"};
  Patch wraps{"wraps"};
  wraps.protocol<GiftCart>("Wrapped").method(wrapping,
                                             [](GiftCart& self) { return self.wrapping; });
  wraps.define<GiftCart>("Parcel", "Cart").adopt("Wrapped").adopt("Taxed");
  runtime.apply(std::move(wraps));
  const auto parcel = runtime.make<GiftCart>("Parcel");
  parcel->wrapping = 7;
  EXPECT_EQ(ask(*parcel, tax), "taxes-Taxed");

  expect_refusal(adoption("Cart", "Wrapped"), ErrorCode::state_mismatch,
                 {"\"Cart\"", "\"Wrapped\""});
  expect_refusal(adoption("Taxed", "Wrapped"), ErrorCode::state_mismatch,
                 {"\"Taxed\"", "\"Wrapped\""});
  Patch narrower{"narrower"};
  narrower.extend<GiftCart>("Taxed");
  expect_refusal(std::move(narrower), ErrorCode::state_mismatch, {"\"Taxed\""});
  Patch retyped{"taxes"};
  retyped.protocol<GiftCart>("Taxed");
  EXPECT_ERROR(runtime.replace(std::move(retyped)), state_in_use, "\"Taxed\"", "\"Parcel\"");

  const Scope scope;
  EXPECT_EQ(send(parcel, wrapping), 7);
}

TEST_F(Protocols, ACycleIsRefused) {
  expect_refusal(Sketch{"bad"}.protocol("P").adopt("P"), ErrorCode::bad_hierarchy,
                 {"\"P\"", "itself"});
  expect_refusal(Sketch{"bad"}.protocol("P").adopt("Q").protocol("Q").adopt("P"),
                 ErrorCode::bad_hierarchy, {"\"P\"", "\"Q\"", "itself"});
  runtime.apply(Sketch{"chain"}.protocol("P").adopt("Taxed").protocol("Q").adopt("P"));
  expect_refusal(adoption("Taxed", "Q"), ErrorCode::bad_hierarchy, {"itself"});
}

TEST_F(Protocols, AClassAndAProtocolCannotStandInForEachOther) {
  expect_refusal(adoption("Gift", "Cart"), ErrorCode::bad_hierarchy, {"\"Cart\"", "superclass"});
  expect_refusal(Sketch{"bad"}.define("Box", "Taxed"), ErrorCode::bad_hierarchy,
                 {"\"Taxed\"", ".adopt"});
  EXPECT_ERROR(Sketch{"bad"}.protocol("P").inherit({}), invalid_argument, ".inherit");
  EXPECT_ERROR(Sketch{"bad"}.extend("Cart").inherit({}), invalid_argument, ".inherit");
  EXPECT_ERROR(Sketch{"bad"}.define("Box").require(tax), invalid_argument, ".require");
  EXPECT_THROW(static_cast<void>(make("Taxed")), Error);

  runtime.apply(adoption("Gift", "Taxed"));
  EXPECT_ERROR(runtime.replace(Sketch{"taxes"}.define("Taxed")), state_in_use, "\"Taxed\"",
               "\"Gift\"");
  EXPECT_EQ(ask(gift, tax), "taxes-Taxed");
}

TEST_F(Protocols, DuplicateUnknownAndEmptyNamesAreRefused) {
  expect_refusal(Sketch{"bad"}.protocol("Taxed"), ErrorCode::duplicate_class,
                 {"\"Taxed\"", "\"taxes\""});
  expect_refusal(Sketch{"bad"}.protocol("Cart"), ErrorCode::duplicate_class,
                 {"\"Cart\"", "\"shop\""});
  expect_refusal(adoption("Cart", "Missing"), ErrorCode::unknown_class, {"\"Missing\"", "adopt"});
  EXPECT_ERROR(Sketch{"bad"}.protocol("P").define("P"), duplicate_class, "\"P\"", "twice");
  EXPECT_ERROR(Sketch{"bad"}.protocol(""), invalid_argument, "needs a name");
  EXPECT_ERROR(adoption("Cart", ""), invalid_argument, "protocol needs a name");
  EXPECT_ERROR(adoption("Cart", std::string(5000, 'P')), invalid_argument, "limit");
}

TEST_F(Protocols, MoreThanTheLimitAreRefused) {
  constexpr int limit = 1024;
  const auto name = [](int number) { return "P" + std::to_string(number); };
  Sketch chain{"chain"};
  for (int number = 0; number <= limit; ++number)
    chain.protocol(name(number)).adopt(name(number + 1));
  expect_refusal(chain.protocol(name(limit + 1)), ErrorCode::bad_hierarchy, {"1024 protocols"});

  Sketch wide{"wide"};
  for (int number = 1; number < limit; ++number) wide.protocol(name(number));
  wide.extend("Gift").adopt("Taxed");
  for (int number = 1; number < limit; ++number) wide.adopt(name(number));
  EXPECT_ERROR(wide.adopt("Audited"), bad_hierarchy, "1024 protocols");
  runtime.apply(wide);
  EXPECT_EQ(ask(gift, tax), "taxes-Taxed");
  for (const char* adopter : {"Gift", "P1"}) {
    expect_refusal(adoption(adopter, "Audited"), ErrorCode::bad_hierarchy,
                   {"\"Gift\"", "1024 protocols"});
  }
}

TEST_F(Protocols, SendersSeeWholeAdoptionsComeAndGo) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Gift"));
  const Ref<Cart> box = make("Box");
  const Work request = [&] {
    const Scope scope;
    const bool has_adopted = static_cast<bool>(search(class_of(*cart), tax));
    EXPECT_EQ(ask(box), has_adopted ? "adoption-Brief audit-Audited shop-Cart" : "shop-Cart");
    EXPECT_EQ(walk().size(), has_adopted ? 3U : 1U);
    if (has_adopted) {
      EXPECT_EQ(ask(box, tax), "taxes-Taxed");
    }
  };
  const BusyThread first{request};
  const BusyThread second{request};
  for (int round = 0; round < 200; ++round) {
    runtime.apply(adoption("Cart", "Taxed")
                      .extend("Gift")
                      .adopt("Brief")
                      .protocol("Brief")
                      .adopt("Audited")
                      .override(total));
    if (round % 20 == 0) first.await_round();
    runtime.remove("adoption");
    if (round % 20 == 0) second.await_round();
  }
}

}  // namespace
}  // namespace graft::test
