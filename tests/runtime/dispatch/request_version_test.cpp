// A request's version does not change under it: newer classes, and commits to other runtimes.
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

void apply_on_other_thread(Runtime& runtime, Patch patch) {
  on_other_thread([&] {
    runtime.apply(std::move(patch));
    concurrent::collect();
  });
}

/// The request begins before a commit that adds the layer "sale" and the class Newer.
class NewerClass : public ShopTest {
 public:
  NewerClass() {
    Patch patch{"newer"};
    patch.define<Cart>("Newer", "Cart")
        .on_initialize([this](Class&) { total_in_hook = ask(cart); })
        .method(tax, [](Cart&) -> std::string { return "tax"; })
        .class_method(tax, [this](Class&) { return ask(cart); })
        .method(run_callback, [](Cart&, const Work& callback) { callback(); })
        .method(get_cart_total, [this](Cart&) { return ask(cart); });
    on_other_thread([&] {
      runtime.commit(Change{}.apply(layer("sale")).apply(std::move(patch)));
      newer_class = runtime.find_class("Newer");
    });
  }

  void TearDown() override {
    EXPECT_EQ(current_view(), request_version);
    EXPECT_EQ(ask(cart), old_total);
    EXPECT_FALSE(request.view_moved());
  }

  [[nodiscard]] Ref<Cart> make_newer() const { return graft::make<Cart>(*newer_class); }

  const Selector<void(const Work&)> run_callback{"run_callback:"};
  const Question get_cart_total{"get_cart_total"};
  const std::string old_total = "shop-Cart";
  const std::string new_total = "sale-Cart shop-Cart";

  Scope request{runtime};
  Version request_version = current_view();
  Ref<Class> newer_class;
  std::string total_in_hook;
};

TEST_F(NewerClass, SendAndAllThatItCallsRunAtAVersionThatHasTheClass) {
  const Ref<Cart> newer = make_newer();
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(ask(cart), old_total);
    EXPECT_EQ(ask(newer), new_total);
    EXPECT_EQ(ask(newer, get_cart_total), new_total);
    EXPECT_EQ(ask(newer_class, tax), new_total);
  }
}

TEST_F(NewerClass, MakeRunsTheInitializeHookAtThatVersion) {
  EXPECT_TRUE(make_newer());
  EXPECT_EQ(total_in_hook, new_total);
}

TEST_F(NewerClass, ExceptionRestoresTheView) {
  const Ref<Cart> newer = make_newer();
  EXPECT_THROW(send(newer, run_callback, [] { throw std::runtime_error{"failure"}; }),
               std::runtime_error);
  EXPECT_ERROR(ask(newer, Question{"absent"}), unknown_selector, "Newer");
  EXPECT_ERROR(send(newer, Selector<int()>{"tax"}), signature_mismatch, "Newer");
}

TEST_F(NewerClass, QueriesDoNotMoveTheView) {
  const Ref<Cart> newer = make_newer();
  EXPECT_TRUE(responds_to(newer, tax));
  EXPECT_TRUE(instances_respond_to(*newer_class, "tax"));
  EXPECT_TRUE(is_kind_of(newer, class_of(*cart)));
  EXPECT_EQ(explain(*newer_class, total).methods.size(), 2U);
  EXPECT_GT(inspect(*newer_class).version, request_version);
}

TEST_F(NewerClass, SearchResultIsCalledAtTheVersionOfItsSearch) {
  const Ref<Cart> newer = make_newer();
  const SearchResult old_result = search(class_of(*cart), total);
  const SearchResult new_result = search(*newer_class, get_cart_total);
  EXPECT_EQ(new_result.call(newer, get_cart_total), new_total);
  EXPECT_EQ(search(*newer_class, total).next().method().patch, "shop");
  EXPECT_EQ(old_result.call(newer, total), old_total);
}

TEST_F(NewerClass, SendByNameRunsAtAVersionThatHasTheClass) {
  EXPECT_EQ(send_by_name(make_newer(), "get_cart_total").as<std::string>(), new_total);
}

TEST_F(NewerClass, ForwardingToItRunsAtAVersionThatHasTheClass) {
  Runtime proxies;
  Patch patch{"proxies"};
  const Ref<Cart> newer = make_newer();
  patch.define<Cart>("TargetProxy")
      .method(forwarding_target, [&](Cart&, const AnySelector&) -> Ref<Object> { return newer; });
  patch.define<Cart>("InvocationProxy").method(forward_invocation, [&](Cart&, Invocation& call) {
    call.send_to(newer);
    EXPECT_EQ(ask(cart), old_total);
  });
  proxies.apply(std::move(patch));
  for (const char* class_name : {"TargetProxy", "InvocationProxy"}) {
    const Ref<Cart> proxy = proxies.make<Cart>(class_name);
    EXPECT_EQ(ask(proxy, get_cart_total), new_total);
    EXPECT_EQ(send_by_name(proxy, "get_cart_total").as<std::string>(), new_total);
  }
}

TEST_F(NewerClass, RequestReusesOneVersionForIt) {
  const Ref<Cart> newer = make_newer();
  apply_on_other_thread(runtime, layer("later"));
  EXPECT_EQ(ask(newer), new_total);
  const Snapshot part;
  on_other_thread([&] {
    const Scope scope{part};
    EXPECT_EQ(ask(newer), new_total);
    EXPECT_EQ(ask(cart), old_total);
  });
  EXPECT_FALSE(part.view_moved());
}

TEST_F(NewerClass, ScopesAndSnapshotsInsideTheSendHaveItsVersion) {
  std::optional<Snapshot> inner_snapshot;
  const Snapshot outer_snapshot;
  send(make_newer(), run_callback, [&] {
    const Scope nested;
    inner_snapshot.emplace();
    {
      const Scope resumed{outer_snapshot};
      EXPECT_EQ(ask(cart), old_total);
    }
    EXPECT_EQ(ask(cart), new_total);
    EXPECT_FALSE(nested.view_moved());
  });
  const Snapshot snapshot = std::exchange(inner_snapshot, std::nullopt).value_or(outer_snapshot);
  const Scope resumed{snapshot};
  EXPECT_EQ(ask(cart), new_total);
}

TEST_F(NewerClass, StillNewerClassInsideTheSendRestoresTheVersionOfThatSend) {
  send(make_newer(), run_callback, [&] {
    apply_on_other_thread(runtime, layer("later").define("Newest", "Cart"));
    Ref<Cart> newest;
    on_other_thread([&] { newest = make("Newest"); });
    EXPECT_EQ(ask(newest), "later-Cart " + new_total);
    EXPECT_EQ(ask(cart), new_total);
  });
}

TEST_F(NewerClass, CommitInsideTheSendStaysVisibleInItsOwnRuntimeOnly) {
  Runtime other;
  send(make_newer(), run_callback, [&] { other.apply(shop("other")); });
  EXPECT_EQ(ask(other.make<Cart>("Cart")), "other-Cart");
}

class RequestVersion : public ShopTest {
 public:
  Shop other;
};

TEST_F(RequestVersion, OverrideThatSendsToANewerClassContinuesAtItsOwnVersion) {
  Ref<Cart> newer;
  runtime.apply(Sketch{"tax"}.extend("Cart").override(total, [&] { ask(newer, tax); }));
  const Scope request{runtime};
  on_other_thread([&] {
    runtime.commit(Change{}.remove("tax").replace(shop("new").define("Note").method(tax)));
    newer = make("Note");
  });
  EXPECT_EQ(ask(cart), "tax-Cart shop-Cart");
}

TEST_F(RequestVersion, CommitAdvancesItsOwnRuntimeOnly) {
  const Scope request{runtime};
  const Version first_version = current_view();
  apply_on_other_thread(runtime, layer("theirs").define("Hidden"));
  apply_on_other_thread(other.runtime, layer("theirs"));
  const Version version = other.runtime.apply(layer("ours").define("Added", "Cart"));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(ask(cart), "shop-Cart");
    EXPECT_EQ(ask(other.make("Added")), "ours-Cart theirs-Cart shop-Cart");
    EXPECT_EQ(ask(other.cart), "ours-Cart theirs-Cart shop-Cart");
  }
  EXPECT_FALSE(runtime.find_class("Hidden"));
  EXPECT_FALSE(request.view_moved());
  EXPECT_EQ(current_view(), first_version);
  EXPECT_EQ(current_view(runtime), first_version);
  EXPECT_EQ(current_view(other.runtime), version);

  apply_on_other_thread(other.runtime, layer("later"));
  runtime.apply(layer("ours"));
  EXPECT_TRUE(request.view_moved());
  EXPECT_EQ(ask(cart), "ours-Cart theirs-Cart shop-Cart");
  EXPECT_EQ(ask(other.cart), "ours-Cart theirs-Cart shop-Cart");
}

TEST_F(RequestVersion, NextScopeStartsAtTheNewestVersion) {
  {
    const Scope request;
    apply_on_other_thread(runtime, layer("theirs"));
    other.runtime.apply(layer("ours"));
    EXPECT_TRUE(request.view_moved());
    apply_on_other_thread(other.runtime, layer("later"));
  }
  EXPECT_EQ(current_view(other.runtime), 0U);
  const Scope request;
  EXPECT_EQ(ask(cart), "theirs-Cart shop-Cart");
  EXPECT_EQ(ask(other.cart), "later-Cart ours-Cart shop-Cart");
  EXPECT_FALSE(request.view_moved());
}

TEST_F(RequestVersion, DestroyingAnotherRuntimeDoesNotAdvanceIt) {
  std::optional<Shop> temporary{std::in_place};
  const Ref<Cart> survivor = temporary->cart;
  const Scope request{runtime};
  apply_on_other_thread(runtime, layer("theirs"));
  temporary.reset();
  EXPECT_EQ(ask(cart), "shop-Cart");
  EXPECT_EQ(ask(survivor), "shop-Cart");
  EXPECT_ERROR(graft::make<Cart>(class_of(*survivor)), unknown_class, "removed");
  EXPECT_FALSE(request.view_moved());
}

TEST_F(RequestVersion, SettingTheNilReceiverAdvancesNoRuntime) {
  const Scope request{runtime};
  apply_on_other_thread(runtime, layer("theirs"));
  set_nil_receiver(cart);
  EXPECT_EQ(ask(Ref<Object>{}), "shop-Cart");
  set_nil_receiver({});
  EXPECT_EQ(ask(Ref<Object>{}), "");
  EXPECT_FALSE(request.view_moved());
}

TEST_F(RequestVersion, NextSeesItsThreadsCommitWhileAnotherRuntimeStays) {
  runtime.apply(Sketch{"top"}.extend("Cart").override(total, [&] {
    apply_on_other_thread(other.runtime, layer("theirs"));
    runtime.apply(layer("inserted").below("top"));
  }));
  const Scope request;
  EXPECT_EQ(ask(cart), "top-Cart inserted-Cart shop-Cart");
  EXPECT_EQ(ask(other.cart), "shop-Cart");
}

TEST_F(RequestVersion, NextStaysAfterACommitToAnotherRuntime) {
  runtime.apply(Sketch{"top"}.extend("Cart").override(total, [&] {
    on_other_thread([&] { runtime.commit(Change{}.remove("top").replace(shop("new"))); });
    other.runtime.apply(layer("ours"));
  }));
  EXPECT_EQ(ask(cart), "top-Cart shop-Cart");
}

TEST_F(RequestVersion, HooksOfAnotherRuntimeSeeTheRequestsVersion) {
  Names totals;
  const auto record_total = [&](Class&) { totals.push_back(ask(cart)); };
  Patch patch{"hooks"};
  patch.define<Cart>("Hooked").on_load(record_total).on_initialize(record_total);
  const Scope request;
  apply_on_other_thread(runtime, layer("theirs"));
  other.runtime.apply(std::move(patch));
  EXPECT_TRUE(other.make("Hooked"));
  EXPECT_EQ(totals, (Names{"shop-Cart", "shop-Cart"}));
}

TEST_F(RequestVersion, SearchResultIsOutdatedByACommitToItsOwnRuntimeOnly) {
  const Scope request;
  const SearchResult result = search(class_of(*cart), total);
  apply_on_other_thread(runtime, layer("theirs"));
  other.runtime.apply(layer("ours"));
  EXPECT_EQ(result.call(cart, total), "shop-Cart");
  runtime.apply(layer("ours"));
  EXPECT_ERROR(static_cast<void>(result.method()), no_scope, "search again");
}

TEST_F(RequestVersion, SnapshotCarriesTheVersionOfEachRuntime) {
  const Snapshot request;
  apply_on_other_thread(runtime, layer("theirs"));
  const Snapshot part = [&] {
    const Scope scope{request};
    other.runtime.apply(layer("first"));
    other.runtime.apply(layer("second"));
    return Snapshot{};
  }();
  apply_on_other_thread(other.runtime, layer("later"));
  EXPECT_TRUE(request.view_moved());
  EXPECT_FALSE(part.view_moved());
  for (const Snapshot& snapshot : {request, part}) {
    on_other_thread([&] {
      const Scope scope{snapshot};
      EXPECT_EQ(ask(cart), "shop-Cart");
      EXPECT_EQ(ask(other.cart), "second-Cart first-Cart shop-Cart");
      EXPECT_FALSE(scope.view_moved());
    });
  }
}

TEST_F(RequestVersion, ResumedSnapshotNeitherSeesNorLosesTheThreadsCommit) {
  const Snapshot stolen;
  const Scope request;
  apply_on_other_thread(runtime, layer("theirs"));
  other.runtime.apply(layer("ours"));
  {
    const Scope scope{stolen};
    EXPECT_EQ(ask(other.cart), "shop-Cart");
  }
  EXPECT_EQ(ask(other.cart), "ours-Cart shop-Cart");
  EXPECT_EQ(ask(cart), "shop-Cart");
}

}  // namespace
}  // namespace graft::test
