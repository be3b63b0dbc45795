#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

using Big = std::array<double, 9>;

const Selector<long(long, const std::string&)> weigh{"weigh:of:"};
const Selector<long(long, const std::string&)> weigh_twice{"weighTwice:of:"};
const Selector<std::unique_ptr<int>(std::unique_ptr<int>)> pass{"pass:"};
const Selector<Big(double)> spread{"spread:"};
const Selector<long&()> balance{"cents"};
const Selector<void(long&)> bump{"bump:"};
const Selector<std::mutex()> lock{"lock"};

struct Proxy : Object {
  std::function<void(Invocation&)> handle;
  Ref<Object> target;
};

class Forwarding : public ShopTest {
 public:
  Forwarding() {
    Patch patch{"proxies"};
    patch.extend<Cart>("Cart")
        .method(weigh,
                [](Cart&, long each, const std::string& text) { return each * std::ssize(text); })
        .method(weigh_twice, [](Cart&, long each,
                                const std::string& text) { return 2 * each * std::ssize(text); })
        .method(pass, [](Cart&, std::unique_ptr<int> thing) { return thing; })
        .method(spread, [](Cart&, double last) { return Big{1, 2, 3, 4, 5, 6, 7, 8, last}; })
        .method(balance, [](Cart& self) -> long& { return self.cents; })
        .method(bump, [](Cart&, long& counter) { ++counter; })
        .method(lock, [](Cart&) { return std::mutex{}; });
    patch.define<Proxy>("Redirect").method(forwarding_target, [](Proxy& self, const AnySelector&) {
      return self.target;
    });
    patch.define<Proxy>("Proxy", "Redirect")
        .method(forward_invocation, [](Proxy& self, Invocation& call) { self.handle(call); });
    runtime.apply(std::move(patch));
  }
  ~Forwarding() override { set_nil_receiver(nullptr); }

  [[nodiscard]] Ref<Proxy> proxy(std::function<void(Invocation&)> handle) const {
    return runtime.make<Proxy>("Proxy", std::move(handle), nullptr);
  }
  [[nodiscard]] Ref<Proxy> redirect(Ref<Object> target) const {
    return runtime.make<Proxy>("Redirect", nullptr, std::move(target));
  }

  void expect_to_reach_cart(const Ref<Object>& receiver) const {
    const Scope scope;
    EXPECT_EQ(send(receiver, total), "shop-Cart");
    EXPECT_EQ(send(receiver, weigh, 3, "four"), 12);
    EXPECT_EQ(*send(receiver, pass, std::make_unique<int>(7)), 7);
    EXPECT_EQ(send(receiver, spread, 9.5), (Big{1, 2, 3, 4, 5, 6, 7, 8, 9.5}));
    EXPECT_EQ(&send(receiver, balance), &cart->cents);
    long counter = 0;
    send(receiver, bump, counter);
    EXPECT_EQ(counter, 1);
  }
};

TEST_F(Forwarding, TargetGetsEveryKindOfArgumentAndResult) {
  const auto twice_removed = redirect(redirect(cart));
  expect_to_reach_cart(twice_removed);
  const Scope scope;
  EXPECT_TRUE(send(twice_removed, lock).try_lock());
}

TEST_F(Forwarding, ProxyRecordsAndRelaysEveryKindOfArgumentAndResult) {
  Names seen;
  expect_to_reach_cart(proxy([&](Invocation& call) {
    seen.emplace_back(call.selector().name());
    EXPECT_FALSE(call.was_sent_to_nil());
    call.send_to(cart);
  }));
  EXPECT_EQ(seen, (Names{"total", "weigh:of:", "pass:", "spread:", "cents", "bump:"}));
}

TEST_F(Forwarding, InvocationCanBeReadAndChanged) {
  const auto changer = proxy([&](Invocation& call) {
    EXPECT_EQ(call.selector().signature(), weigh.signature());
    EXPECT_EQ(call.argument_count(), 2U);
    EXPECT_EQ(call.argument_type(0), "long");
    EXPECT_TRUE(call.argument_is<std::string>(1));
    EXPECT_TRUE(call.result_is<long>() && !call.result_is<int>());
    EXPECT_EQ(call.argument<const std::string>(1), "ab");
    call.argument<long>(0) += 1;
    const std::string longer = "abcde";
    call.substitute(1, longer);
    call.set_selector(weigh_twice);
    EXPECT_FALSE(call.has_result());
    call.send_to(cart);
    call.send_to(cart);
    call.set_result(call.result<long>() + 1);
  });
  const Scope scope;
  EXPECT_EQ(send(changer, weigh, 3, "ab"), (2 * 4 * 5) + 1);
}

TEST_F(Forwarding, WrongUseOfAnInvocationIsAnError) {
  const Scope scope;
  const auto wrong_types = proxy([&](Invocation& call) {
    EXPECT_ERROR(call.argument<int>(0), signature_mismatch, "argument 0", "weigh:of:", "long",
                 "int");
    EXPECT_ERROR(call.argument<long>(2), signature_mismatch, "no argument 2");
    EXPECT_ERROR(call.argument<std::string>(1), signature_mismatch, "const");
    EXPECT_ERROR(call.result<long>(), invalid_argument, "not set");
    EXPECT_ERROR(call.set_result(1.0), signature_mismatch, "the result", "double");
    EXPECT_ERROR(call.set_result_reference(cart->cents), signature_mismatch, "set_result");
    EXPECT_ERROR(call.set_selector(total), signature_mismatch, "weigh:of:", "total");
  });
  EXPECT_EQ(send(wrong_types, weigh, 1, "a"), 0);

  const auto sends_twice = proxy([&](Invocation& call) {
    call.send_to(cart);
    EXPECT_ERROR(call.send_to(cart), invalid_argument, "argument 0", "moved on");
    auto other = std::make_unique<int>(2);
    call.substitute(0, other);
    call.send_to(cart);
  });
  EXPECT_EQ(*send(sends_twice, pass, std::make_unique<int>(1)), 2);

  const auto silent = proxy([](Invocation&) {});
  EXPECT_ERROR(send(silent, balance), nil_result, "cents", "no result");
  EXPECT_ERROR(send(proxy([&](Invocation& call) { call.send_to(cart); }), lock), signature_mismatch,
               "lock", "cannot be moved");
  EXPECT_EQ(
      &send(proxy([&](Invocation& call) { call.set_result_reference(gift->cents); }), balance),
      &gift->cents);
}

TEST_F(Forwarding, MessageThatNobodyTakesAndALoopAreErrors) {
  const Scope scope;
  EXPECT_ERROR(send(redirect(nullptr), total), unknown_selector, "-[Redirect total]");
  EXPECT_ERROR(send(redirect(cart), tax), unknown_selector, "-[Cart tax]");
  const auto one = redirect(nullptr);
  one->target = redirect(one);
  EXPECT_ERROR(send(one, total), unknown_selector, "loop");
  one->target = nullptr;
}

TEST_F(Forwarding, CachedMissGivesWayToALaterMethodAndComesBack) {
  const auto forwarder = redirect(cart);
  EXPECT_EQ(ask(forwarder), "shop-Cart");
  Patch patch{"own"};
  patch.extend("Redirect").method(total, [](Object&) { return "own"; });
  {
    const Scope scope;
    on_other_thread([&] { runtime.apply(std::move(patch)); });
    EXPECT_EQ(ask(forwarder), "shop-Cart");
  }
  EXPECT_EQ(ask(forwarder), "own");
  runtime.remove("own");
  EXPECT_EQ(ask(forwarder), "shop-Cart");
}

TEST_F(Forwarding, NilReceiverGetsMessagesDirectlyAndThroughForwarding) {
  set_nil_receiver(cart);
  EXPECT_EQ(nil_receiver(), cart);
  expect_to_reach_cart(nullptr);
  set_nil_receiver(redirect(cart));
  expect_to_reach_cart(nullptr);
  set_nil_receiver(proxy([&](Invocation& call) {
    EXPECT_TRUE(call.was_sent_to_nil());
    call.send_to(cart);
  }));
  expect_to_reach_cart(nullptr);
  EXPECT_ERROR(send(nullptr, total), no_scope, "total");
  set_nil_receiver(nullptr);
  EXPECT_EQ(ask(Ref<Object>{}), "");
}

TEST_F(Forwarding, ThrowingNilReceiverNamesTheSelector) {
  set_nil_receiver(make_throwing_nil_receiver());
  free_retired();
  EXPECT_ERROR(ask(Ref<Object>{}), nil_receiver, "total", "the receiver was nil");
  EXPECT_EQ(ask(cart), "shop-Cart");
  const Scope scope;
  EXPECT_ERROR(send(nullptr, lock), nil_receiver, "lock", "the receiver was nil");
  EXPECT_ERROR(send_by_name(nullptr, "total"), nil_receiver, "total", "the receiver was nil");
}

TEST_F(Forwarding, ScopeKeepsItsNilReceiverWhichIsFreedAfterwards) {
  std::atomic<bool> is_freed{false};
  set_nil_receiver(mortal([&] { is_freed = true; }));
  {
    const Scope scope;
    const std::string answer = send(nullptr, total);
    EXPECT_NE(answer, "");
    on_other_thread([] {
      set_nil_receiver(nullptr);
      concurrent::collect();
    });
    EXPECT_EQ(send(nullptr, total), answer);
    EXPECT_FALSE(is_freed);
  }
  free_retired();
  EXPECT_TRUE(is_freed);
}

TEST_F(Forwarding, NilReceiverChangesUnderSenders) {
  const BusyThread sender{[] {
    const Scope scope;
    const std::string first = send(nullptr, total);
    ASSERT_TRUE(first.empty() || first == "shop-Cart") << first;
    ASSERT_EQ(send(nullptr, total), first);
  }};
  for (int round = 0; round < 100; ++round) {
    set_nil_receiver(redirect(make("Cart")));
    if (round % 10 == 0) sender.await_round();
    set_nil_receiver(nullptr);
  }
}

}  // namespace
}  // namespace graft::test
