#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include <graft/forwarding.hpp>
#include <graft/plugin.hpp>

#include "tests/inspect/shop.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/threads.hpp"

namespace graft::test {
namespace {

using Names = std::vector<std::string>;
using testing::HasSubstr;

/// Each as in `Cart(sale) total`.
Names outline(const std::vector<MethodListInfo>& lists) {
  Names lines;
  for (const MethodListInfo& list : lists) {
    lines.push_back(list.class_name + (list.is_category ? "(" + list.patch + ")" : ""));
    for (const MethodInfo& method : list.methods) lines.back() += " " + method.selector;
  }
  return lines;
}

template <class Info>
Names names_of(const std::vector<Info>& infos) {
  Names names;
  for (const Info& info : infos) names.push_back(info.name);
  return names;
}

class Inspect : public testing::Test {
 public:
  Inspect() { apply_shop(runtime); }

  Class& named(std::string_view name) { return *held.emplace_back(runtime.find_class(name)); }

  Runtime runtime;
  std::vector<Ref<Class>> held;
};

TEST_F(Inspect, ListsClassesProtocolsAndPatches) {
  runtime.apply(std::move(discount("early").below("sale")));
  const RuntimeSnapshot snapshot = inspect(runtime);
  EXPECT_EQ(names_of(snapshot.classes), (Names{"Cart", "GiftCart", "Model"}));
  EXPECT_EQ(names_of(snapshot.protocols), (Names{"Audited", "Priced", "Taxed"}));
  ASSERT_EQ(names_of(snapshot.patches), (Names{"shop", "early", "sale", "audit"}));
  EXPECT_EQ(snapshot.patches[0].classes, (Names{"Cart", "GiftCart", "Model", "Priced", "Taxed"}));
  EXPECT_EQ(snapshot.patches[3], (PatchInfo{"audit", "", {"Audited"}, {"Model"}}));
  EXPECT_EQ(snapshot.classes[0], inspect(named("Cart")));
}

TEST_F(Inspect, DescribesAClass) {
  const ClassSnapshot cart = inspect(named("Cart"));
  EXPECT_EQ(cart.superclass, "Model");
  EXPECT_EQ(cart.patch, "shop");
  EXPECT_EQ(cart.state_type, "Cart");
  EXPECT_FALSE(cart.is_protocol || cart.is_removed);
  EXPECT_EQ(cart.protocols, Names{"Taxed"});
  EXPECT_EQ(outline(cart.instance_lists), (Names{"Cart(sale) total", "Cart total"}));
  EXPECT_EQ(outline(cart.instance_order),
            (Names{"Cart(sale) total", "Cart total", "Taxed tax", "Priced", "Model(audit)",
                   "Model id", "Audited audit"}));
  EXPECT_EQ(cart.instance_order.at(0).methods.at(0),
            (MethodInfo{"Cart", "total", "long ()", "sale", false, true, false, true}));
  EXPECT_EQ(outline(cart.class_lists), Names{"Cart capacity"});
}

TEST_F(Inspect, DescribesAProtocol) {
  const ClassSnapshot priced = inspect(named("Priced"));
  EXPECT_TRUE(priced.is_protocol);
  ASSERT_EQ(priced.requirements.size(), 1U);
  EXPECT_EQ(priced.requirements[0].selector, "total");
  EXPECT_EQ(outline(priced.instance_order), Names{"Priced"});
  EXPECT_EQ(inspect(named("Taxed")).protocols, Names{"Priced"});
}

TEST_F(Inspect, TheOrdersFollowFlagsAndLeaveOutWhatAClassCannotRun) {
  Patch patch{"more"};
  patch.define<Cart>("Root").method(total, [](Cart&) { return 1L; }).method(id, zero);
  patch.define<Cart>("Alone", "Cart").inherit({.superclass = false});
  runtime.apply(std::move(patch));
  EXPECT_EQ(outline(inspect(named("Root")).class_order), (Names{"Root", "Root id"}));
  EXPECT_FALSE(responds_to(named("Root"), total));
  const ClassSnapshot alone = inspect(named("Alone"));
  EXPECT_EQ(alone.inheritance, (Inheritance{.superclass = false}));
  EXPECT_EQ(outline(alone.instance_order), Names{"Alone"});
  EXPECT_FALSE(instances_respond_to(named("Alone"), total));
  EXPECT_TRUE(is_kind_of(named("Alone"), named("Cart")));
}

TEST_F(Inspect, RespondsToGoesByNameOrByNameAndSignature) {
  const Ref<Cart> cart = runtime.make<Cart>("GiftCart");
  EXPECT_TRUE(responds_to(cart, total));
  EXPECT_TRUE(responds_to(cart, "audit"));
  EXPECT_FALSE(responds_to(cart, Selector<int()>{"total"}));
  EXPECT_FALSE(responds_to(cart, "no such name"));
  EXPECT_FALSE(responds_to(cart, ""));
  EXPECT_FALSE(responds_to(cart, capacity));
  EXPECT_TRUE(responds_to(named("Cart"), capacity));
  EXPECT_FALSE(responds_to(named("Cart"), "total"));
  EXPECT_TRUE(instances_respond_to(named("Cart"), "total"));
  EXPECT_FALSE(instances_respond_to(named("Model"), total));
}

TEST_F(Inspect, KindAndConformanceGoThroughSuperclassesAndProtocols) {
  const Ref<Cart> cart = runtime.make<Cart>("Cart");
  EXPECT_TRUE(is_kind_of(cart, named("Cart")));
  EXPECT_TRUE(is_kind_of(cart, named("Model")));
  EXPECT_FALSE(is_kind_of(cart, named("GiftCart")));
  EXPECT_TRUE(is_kind_of(named("GiftCart"), named("Model")));
  EXPECT_FALSE(is_kind_of(named("Model"), named("Cart")));
  EXPECT_TRUE(conforms_to(cart, named("Priced")));
  EXPECT_TRUE(conforms_to(named("GiftCart"), named("Priced")));
  EXPECT_TRUE(conforms_to(named("Taxed"), named("Taxed")));
  EXPECT_FALSE(conforms_to(named("Priced"), named("Taxed")));
  EXPECT_FALSE(conforms_to(named("Model"), named("Taxed")));

  const Class& audited = named("Audited");
  EXPECT_TRUE(conforms_to(cart, audited));
  runtime.remove("audit");
  EXPECT_FALSE(conforms_to(cart, audited));
}

TEST_F(Inspect, NilAnswersNoAndMistakesGetErrors) {
  EXPECT_FALSE(responds_to(nullptr, total));
  EXPECT_FALSE(is_kind_of(nullptr, named("Cart")));
  EXPECT_FALSE(conforms_to(nullptr, named("Taxed")));
  EXPECT_ERROR(responds_to(Cart{}, total), foreign_object, "did not make");
  EXPECT_ERROR(is_kind_of(named("Cart"), named("Taxed")), bad_hierarchy, "Taxed", "conforms_to");
  EXPECT_ERROR(conforms_to(named("Cart"), named("Model")), bad_hierarchy, "Model", "is_kind_of");
  EXPECT_ERROR(explain(named("Cart"), "two\nlines"), invalid_argument, "control character");
}

TEST_F(Inspect, AnInstanceOfARemovedClassKeepsItsAnswers) {
  Ref<Cart> cart = runtime.make<Cart>("GiftCart");
  const Class& gift_cart = named("GiftCart");
  const Class& model = named("Model");
  const Class& priced = named("Priced");
  const ClassSnapshot before = inspect(gift_cart);
  runtime.commit(Change{}.remove("audit").remove("sale").remove("shop"));
  free_retired();

  EXPECT_TRUE(responds_to(cart, total));
  EXPECT_TRUE(is_kind_of(cart, model));
  EXPECT_TRUE(conforms_to(cart, priced));
  EXPECT_EQ(explain(gift_cart, total).methods.size(), 2U);
  const ClassSnapshot after = inspect(gift_cart);
  EXPECT_TRUE(after.is_removed);
  EXPECT_EQ(after, before);
  EXPECT_EQ(after.class_order, before.class_order);
  EXPECT_TRUE(inspect(runtime).classes.empty());

  cart = nullptr;
  free_retired();
  EXPECT_ERROR(inspect(gift_cart), unknown_class, "GiftCart");
  EXPECT_ERROR(responds_to(gift_cart, capacity), unknown_class, "GiftCart");
}

TEST_F(Inspect, AScopeKeepsItsViewOfAClass) {
  const Class& cart = named("Cart");
  const Class& audited = named("Audited");
  const Scope scope;
  Version newest = 0;
  on_other_thread([&] { newest = runtime.commit(Change{}.remove("sale").remove("audit")); });
  EXPECT_EQ(inspect(cart).version, current_view());
  EXPECT_EQ(inspect(cart).instance_lists.size(), 2U);
  EXPECT_EQ(explain(cart, total).methods.size(), 2U);
  EXPECT_TRUE(instances_respond_to(cart, audit));
  EXPECT_TRUE(conforms_to(cart, audited));
  EXPECT_EQ(inspect(runtime).version, newest);
  EXPECT_EQ(inspect(runtime).patches.size(), 1U);
  EXPECT_FALSE(scope.view_moved());
}

/// Applies and removes two categories and a subclass, each time in one commit.
void come_and_go(Runtime& runtime) {
  Patch first = discount("first");
  first.define<Cart>("Visitor", "Cart");
  runtime.commit(Change{}.apply(std::move(first)).apply(discount("second")));
  runtime.commit(Change{}.remove("first").remove("second"));
}

TEST_F(Inspect, ASnapshotIsOfOneVersionWhileOthersCommit) {
  const Class& cart = named("Cart");
  const BusyThread committer{[&] { come_and_go(runtime); }};
  for (int round = 0; round < 200; ++round) {
    const RuntimeSnapshot snapshot = inspect(runtime);
    const bool is_there = snapshot.patches.size() == 5;
    ASSERT_EQ(snapshot.classes.size(), is_there ? 4U : 3U);
    ASSERT_EQ(snapshot.classes[0].instance_lists.size(), is_there ? 4U : 2U);
    ASSERT_EQ(inspect(cart).instance_lists.size() % 2, 0U);
    ASSERT_EQ(explain(cart, total).methods.size() % 2, 0U);
    const std::string dot = graph(runtime);
    ASSERT_EQ(!dot.contains("Visitor"), !dot.contains("second"));
  }
}

TEST_F(Inspect, QuestionsDoNotWaitForAFrozenCommit) {
  const Ref<Cart> cart = runtime.make<Cart>("Cart");
  const Class& model = named("Model");
  const Class& priced = named("Priced");
  BusyThread committer{[&] { come_and_go(runtime); }};
  for (int round = 0; round < 30; ++round) {
    committer.freeze([&] {
      EXPECT_TRUE(responds_to(cart, total) && is_kind_of(cart, model) && conforms_to(cart, priced));
    });
  }
}

TEST_F(Inspect, RunsNoHook) {
  int runs = 0;
  Patch patch{"lazy"};
  patch.define("Lazy").method(id, zero).on_initialize([&runs](Class&) { ++runs; });
  runtime.apply(std::move(patch));
  EXPECT_TRUE(responds_to(named("Lazy"), id));
  EXPECT_EQ(explain(named("Lazy"), id).methods.size(), 1U);
  EXPECT_EQ(runs, 0);
}

TEST_F(Inspect, ExplainsTheWinnerAndEachMethodUnderIt) {
  EXPECT_EQ(explain(named("GiftCart"), total).text(),
            "-[GiftCart total]: long ()\n"
            "  runs    -[Cart total] in a category of the class, from patch \"sale\"\n"
            "  next    -[Cart total] in the class, from patch \"shop\"\n");
  EXPECT_EQ(explain(named("GiftCart"), "tax").text(),
            "-[GiftCart tax]: long ()\n"
            "  runs    -[GiftCart tax] in the class, from patch \"shop\"\n"
            "  hidden  -[Taxed tax] in the protocol, from patch \"shop\"\n");
  EXPECT_THAT(explain(named("GiftCart"), capacity, {.class_methods = true}).text(),
              HasSubstr("hidden  +[Cart capacity]"));
  EXPECT_EQ(
      explain(named("Cart"), total, {.inheritance = {.categories = false}}).methods.at(0).patch,
      "shop");
}

TEST_F(Inspect, ExplainsASendThatRunsNoMethod) {
  EXPECT_EQ(explain(named("Cart"), "unheard of").text(), "-[Cart unheard of]: no method\n");
  EXPECT_THAT(explain(named("Cart"), Selector<int()>{"total"}).text(),
              HasSubstr("long (); a send as int () is refused"));
  Patch patch{"proxy"};
  patch.define("Proxy").method(forward_invocation, [](Object&, Invocation&) {});
  runtime.apply(std::move(patch));
  EXPECT_EQ(explain(named("Proxy"), total).text(),
            "-[Proxy total]: no method; a send goes to forwarding\n");
  EXPECT_FALSE(instances_respond_to(named("Proxy"), total));
}

TEST_F(Inspect, NamesAPluginsFile) {
  runtime.apply(load(PLUGIN_FILE));
  EXPECT_EQ(inspect(runtime).patches.back(), (PatchInfo{"gifts", PLUGIN_FILE, {}, {"Cart"}}));
  EXPECT_EQ(explain(named("Cart"), total).methods.at(0).file, PLUGIN_FILE);
}

}  // namespace
}  // namespace graft::test
