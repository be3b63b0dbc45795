#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

enum class Colour : std::uint8_t { red, green };
struct Opaque;

class ByName : public ShopTest {
 public:
  /// Gives Cart a method that returns its argument, or what `convert` makes of it.
  template <class Signature, class Function>
  void add(const std::string& name, Function function) {
    Patch patch{name};
    patch.extend<Cart>("Cart").method(Selector<Signature>{name}, std::move(function));
    runtime.apply(std::move(patch));
  }

  template <class T>
  void add_echo(const std::string& name) {
    add<T(T)>(name, [](Cart&, T value) -> T { return std::forward<T>(value); });
  }

  [[nodiscard]] std::string answer(std::string_view name,
                                   std::initializer_list<Value> arguments = {}) const {
    const Scope scope;
    return send_by_name(cart, name, arguments).describe();
  }
};

TEST_F(ByName, NumbersAreConvertedOnlyWhenTheyFit) {
  add_echo<std::int8_t>("int8:");
  add_echo<std::uint64_t>("uint64:");
  add_echo<float>("float:");
  add_echo<bool>("bool:");
  add_echo<Colour>("colour:");
  EXPECT_EQ(answer("int8:", {-128}), "-128");
  EXPECT_ERROR(answer("int8:", {128}), signature_mismatch, "-[Cart int8:]", "argument 0",
               "-128 to 127", "is 128");
  EXPECT_ERROR(answer("int8:", {1.0}), signature_mismatch, "an integer");
  EXPECT_ERROR(answer("int8:", {"1"}), signature_mismatch, "is \"1\"");
  EXPECT_EQ(answer("uint64:", {UINT64_MAX}), "18446744073709551615");
  EXPECT_ERROR(answer("uint64:", {-1}), signature_mismatch, "is -1");
  EXPECT_EQ(answer("float:", {0.5}), "0.5");
  EXPECT_EQ(answer("float:", {-16777216}), "-16777216");
  EXPECT_ERROR(answer("float:", {16777217}), signature_mismatch, "16777217");
  EXPECT_ERROR(answer("float:", {1e300}), signature_mismatch, "1e+300");
  EXPECT_EQ(answer("bool:", {true}), "true");
  EXPECT_ERROR(answer("bool:", {1}), signature_mismatch, "true or false");
  EXPECT_EQ(answer("colour:", {1}), "1");
}

TEST_F(ByName, TextAndObjectsAreChecked) {
  add_echo<std::string_view>("view:");
  add_echo<const char*>("chars:");
  add_echo<const std::string&>("string:");
  add_echo<Ref<Cart>>("ref:");
  add_echo<const GiftCart*>("gift:");
  add_echo<Cart&>("cart:");
  add_echo<Class&>("class:");
  for (const char* name : {"view:", "chars:", "string:"})
    EXPECT_EQ(answer(name, {"a\"b"}), R"("a\"b")");
  EXPECT_EQ(answer("ref:", {gift}), "an instance of Gift");
  EXPECT_EQ(answer("ref:", {nullptr}), "nil");
  EXPECT_EQ(answer("cart:", {cart}), "an instance of Cart");
  EXPECT_EQ(answer("class:", {runtime.find_class("Gift")}), "the class Gift");
  EXPECT_ERROR(answer("cart:", {nullptr}), signature_mismatch, "is nothing");
  EXPECT_ERROR(answer("gift:", {cart}), signature_mismatch, "GiftCart", "an instance of Cart");
  EXPECT_ERROR(answer("ref:", {runtime.find_class("Cart")}), signature_mismatch, "the class Cart");
  EXPECT_ERROR(answer("class:", {cart}), signature_mismatch, "a class");
}

TEST_F(ByName, OtherTypesAreBorrowed) {
  using Numbers = std::vector<int>;
  add<void(Numbers&, int)>("push:",
                           [](Cart&, Numbers& numbers, int more) { numbers.push_back(more); });
  add<int(std::unique_ptr<int>)>("take:", [](Cart&, std::unique_ptr<int> thing) { return *thing; });
  add<bool(Opaque*)>("opaque:", [](Cart&, Opaque* thing) { return thing == nullptr; });
  Numbers numbers;
  EXPECT_EQ(answer("push:", {Value::borrow(numbers), 4}), "nothing");
  EXPECT_EQ(numbers, Numbers{4});
  EXPECT_ERROR(answer("push:", {Value::borrow(std::as_const(numbers)), 4}), signature_mismatch,
               "borrowed const");
  auto thing = std::make_unique<int>(9);
  EXPECT_ERROR(answer("push:", {Value::borrow(thing), 4}), signature_mismatch, "unique_ptr");
  EXPECT_ERROR(answer("take:", {Value::borrow(thing)}), signature_mismatch, "std::move");
  EXPECT_EQ(answer("take:", {Value::borrow(std::move(thing))}), "9");
  Opaque* none = nullptr;
  EXPECT_EQ(answer("opaque:", {Value::borrow(none)}), "true");
}

TEST_F(ByName, MistakesAreRefusedBeforeTheMethodRuns) {
  add<std::vector<int>()>("numbers", [](Cart& self) {
    return std::vector<int>(static_cast<std::size_t>(++self.cents));
  });
  EXPECT_ERROR(answer("numbers"), signature_mismatch, "-[Cart numbers]", "result");
  EXPECT_EQ(cart->cents, 0);
  EXPECT_ERROR(answer("total", {1}), signature_mismatch, "takes 0 arguments, not 1");
  EXPECT_ERROR(answer("never interned"), unknown_selector, "-[Cart never interned]");
  EXPECT_ERROR(answer("tax"), unknown_selector, "-[Cart tax]");
  EXPECT_ERROR(answer("line\nbreak"), invalid_argument, R"("line\nbreak")");
  EXPECT_ERROR(send_by_name(cart, "total"), no_scope, "total");
  EXPECT_ERROR(Value{1}.as<std::string>(), signature_mismatch, "the value is 1");
}

TEST_F(ByName, RunsTheWholeChainAndFollowsForwardingAndNil) {
  runtime.apply(layer("sale"));
  Patch patch{"redirect"};
  patch.define("Redirect").method(forwarding_target, [target = cart](Object&, const AnySelector&) {
    return target;
  });
  runtime.apply(std::move(patch));
  const Scope scope;
  EXPECT_EQ(send_by_name(gift, "total").as<std::string>(), "sale-Cart shop-Cart");
  EXPECT_EQ(send_by_name(runtime.make<Object>("Redirect"), "total").as<std::string>(),
            "sale-Cart shop-Cart");
  EXPECT_EQ(send_by_name(nullptr, "total").describe(), "nothing");
}

TEST_F(ByName, ReachesAProxyAsAnInvocationOfValues) {
  add_echo<int>("echo:");
  Patch patch{"proxy"};
  patch.define("Proxy").method(forward_invocation, [target = cart](Object&, Invocation& call) {
    EXPECT_EQ(call.selector().name(), "echo:");
    EXPECT_EQ(call.argument<const std::span<const Value>>(0).size(), 1U);
    call.send_to(target);
  });
  runtime.apply(std::move(patch));
  const Scope scope;
  EXPECT_EQ(send_by_name(runtime.make<Object>("Proxy"), "echo:", {5}).as<std::int64_t>(), 5);
}

}  // namespace
}  // namespace graft::test
