// Const and noexcept selectors, and const receivers.
#include <span>
#include <type_traits>
#include <utility>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

template <class Receiver, class Signature>
concept IsSendable =
    requires(Receiver receiver, const Selector<Signature>& selector) { send(receiver, selector); };

template <class Receiver>
constexpr bool accepts_const_selectors =
    IsSendable<Receiver, long() const> && IsSendable<Receiver, long() const noexcept>;

template <class Receiver>
constexpr bool accepts_all_selectors =
    accepts_const_selectors<Receiver> && IsSendable<Receiver, long()> &&
    IsSendable<Receiver, long() noexcept>;

template <class Receiver>
constexpr bool accepts_only_const_selectors =
    accepts_const_selectors<Receiver> && !IsSendable<Receiver, long()> &&
    !IsSendable<Receiver, long() noexcept>;

static_assert(accepts_all_selectors<Cart&> && accepts_all_selectors<Cart* const> &&
              accepts_all_selectors<const Ref<Cart>&> && accepts_all_selectors<std::nullptr_t>);
static_assert(accepts_only_const_selectors<const Cart&> &&
              accepts_only_const_selectors<const Cart*> &&
              accepts_only_const_selectors<Ref<const Cart>> &&
              accepts_only_const_selectors<const Class&>);
static_assert(std::is_convertible_v<Ref<GiftCart>, Ref<const Cart>> &&
              !std::is_constructible_v<Ref<Cart>, Ref<const Cart>>);

class QualifiedSelectors : public ShopTest {
 public:
  QualifiedSelectors() {
    Patch patch{"qualified"};
    patch.extend<Cart>("Cart")
        .method(get_cents, [](const Cart& self) noexcept { return self.cents; })
        .method(add_cents, [](Cart& self, long cents) noexcept { self.cents += cents; });
    runtime.apply(std::move(patch));
    cart->cents = 100;
  }

  const Selector<long() const noexcept> get_cents{"get_cents"};
  const Selector<void(long) noexcept> add_cents{"add_cents:"};
  const Ref<const Cart> const_cart = cart;
};

TEST_F(QualifiedSelectors, QualifiersArePartOfTheSignature) {
  EXPECT_EQ(Selector<long(int)>{"q"}.signature(), "long (int)");
  EXPECT_EQ(Selector<long(int) const>{"q"}.signature(), "long (int) const");
  EXPECT_EQ(Selector<long(int) noexcept>{"q"}.signature(), "long (int) noexcept");
  EXPECT_EQ(Selector<long(int) const noexcept>{"q"}.signature(), "long (int) const noexcept");
  EXPECT_TRUE(get_cents == Selector<long() const noexcept>{"get_cents"});

  const Selector<long() const> throwing_get_cents{"get_cents"};
  Patch patch{"throwing"};
  patch.extend<Cart>("Cart").override(throwing_get_cents, [](const Cart&) { return 0L; });
  EXPECT_ERROR(runtime.apply(std::move(patch)), signature_mismatch, "long () const noexcept");

  const Scope scope;
  EXPECT_ERROR(send(cart, Selector<long() noexcept>{"get_cents"}), signature_mismatch,
               "was sent as long () noexcept", "is long () const noexcept");
}

TEST_F(QualifiedSelectors, ConstSelectorReachesEveryKindOfReceiver) {
  const Scope scope;
  send(cart, add_cents, 5);
  const Weak<const Cart> weak = const_cart;
  for (const long cents :
       {send(const_cart, get_cents), send(*const_cart, get_cents),
        send(autorelease(const_cart), get_cents), send(weak.lock(), get_cents),
        send(cart, get_cents), search(class_of(*cart), get_cents).call(const_cart, get_cents)}) {
    EXPECT_EQ(cents, 105);
  }
}

TEST_F(QualifiedSelectors, OverridesProtocolsAndClassMethodsGetAConstSelf) {
  const Selector<bool() const> is_self_const{"is_self_const"};
  const auto check_self = [](auto& self) {
    return std::is_const_v<std::remove_reference_t<decltype(self)>>;
  };
  Patch patch{"layers"};
  patch.protocol<Cart>("Priced").require(get_cents).method(is_self_const, check_self);
  patch.extend<Cart>("Cart")
      .adopt("Priced")
      .class_method(is_self_const, check_self)
      .override(get_cents,
                [](auto next, const Cart& self) noexcept { return next() + self.cents; });
  runtime.apply(std::move(patch));

  const Scope scope;
  EXPECT_EQ(send(const_cart, get_cents), 200);
  EXPECT_TRUE(send(cart, is_self_const));
  EXPECT_TRUE(send(std::as_const(class_of(*cart)), is_self_const));
}

TEST_F(QualifiedSelectors, NoexceptSendStillReportsDispatchErrors) {
  EXPECT_ERROR(send(const_cart, get_cents), no_scope, "get_cents");
  const Scope scope;
  EXPECT_EQ(send(Ref<const Cart>{}, get_cents), 0);
  runtime.remove("qualified");
  EXPECT_ERROR(send(const_cart, get_cents), unknown_selector, "long () const noexcept");
  EXPECT_ERROR(send(cart, add_cents, 1), unknown_selector, "void (long) noexcept");
}

TEST_F(QualifiedSelectors, SendByNameChecksAConstReceiver) {
  const Scope scope;
  EXPECT_ERROR(send_by_name(const_cart, "add_cents:", {1}), signature_mismatch, "const receiver");
  EXPECT_EQ(send_by_name(const_cart, "get_cents").as<std::int64_t>(), 100);
}

TEST_F(QualifiedSelectors, ValuesKeepAnObjectConst) {
  Patch patch{"objects"};
  patch.extend<Cart>("Cart")
      .method(Selector<const Cart*() const>{"get_self"}, [](const Cart& self) { return &self; })
      .method(Selector<long(const Cart*)>{"read:"},
              [](Cart&, const Cart* other) { return other->cents; })
      .method(Selector<void(Cart&)>{"clear:"}, [](Cart&, Cart& other) { other.cents = 0; });
  runtime.apply(std::move(patch));

  const Scope scope;
  const Value result = send_by_name(const_cart, "get_self");
  EXPECT_TRUE(result.as<Ref<const Object>>() == cart);
  EXPECT_ERROR(send_by_name(gift, "clear:", {result}), signature_mismatch,
               "must be a non-const object, and is a const instance of Cart");
  EXPECT_EQ(send_by_name(gift, "read:", {result}).as<std::int64_t>(), 100);
}

TEST_F(QualifiedSelectors, ConstReceiverForwardsOnlyThroughConstMethods) {
  Patch patch{"proxies"};
  patch.define<Cart>("Counter").method(forward_invocation, [this](Cart& self, Invocation& call) {
    ++self.cents;
    call.send_to(cart);
  });
  patch.define("Alias").method(forwarding_target,
                               [this](const Object&, const AnySelector&) { return cart; });
  runtime.apply(std::move(patch));
  const Ref<Cart> counter = make("Counter");
  const Ref<const Object> alias = runtime.make<Object>("Alias");

  const Scope scope;
  EXPECT_EQ(send(counter, get_cents), 100);
  EXPECT_ERROR(send(std::as_const(*counter), get_cents), signature_mismatch,
               "-[Counter forward_invocation]", "non-const self");
  EXPECT_ERROR(send_by_name(std::as_const(*counter), "get_cents"), signature_mismatch,
               "non-const self");
  EXPECT_EQ(counter->cents, 1);

  EXPECT_EQ(send(alias, get_cents), 100);
  EXPECT_EQ(send_by_name(alias, "get_cents").as<std::int64_t>(), 100);
  EXPECT_ERROR(send_by_name(alias, "add_cents:", {1}), signature_mismatch, "const receiver");
}

TEST_F(QualifiedSelectors, InvocationChecksAConstTarget) {
  Patch patch{"proxies"};
  patch.define("ReadOnly").method(forward_invocation, [this](const Object&, Invocation& call) {
    call.send_to(const_cart);
  });
  runtime.apply(std::move(patch));
  const Ref<Object> proxy = runtime.make<Object>("ReadOnly");

  const Scope scope;
  EXPECT_ERROR(send(proxy, add_cents, 1), signature_mismatch, "const receiver");
  EXPECT_ERROR(send_by_name(proxy, "add_cents:", {1}), signature_mismatch, "const receiver");
  EXPECT_EQ(send(proxy, get_cents), 100);
  EXPECT_EQ(send_by_name(proxy, "get_cents").as<std::int64_t>(), 100);
}

}  // namespace
}  // namespace graft::test
