// Selectors, what a send carries, its errors, and the search order.
#include <array>
#include <memory>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

using Large = std::array<long, 40>;

TEST(Selectors, AreEqualByNameAndSignature) {
  const Selector<long(int, double)> selector{"price:rate:"};
  EXPECT_EQ(selector.name(), "price:rate:");
  EXPECT_EQ(selector.signature(), "long (int, double)");
  EXPECT_EQ((Selector<std::string(const std::string&, std::string_view)>{"join:to:"}.signature()),
            "std::string (std::string const&, std::string_view)");
  EXPECT_TRUE(selector == (Selector<long(int, double)>{std::string{"price:rate:"}}));
  EXPECT_FALSE(selector == (Selector<long(int, double)>{"price:"}));
  EXPECT_FALSE(selector == (Selector<long(int&, double)>{"price:rate:"}));
}

TEST(Selectors, CopyTheirNames) {
  auto name = std::make_unique<std::string>(100, 'n');
  const Question selector{*name};
  name.reset();
  EXPECT_EQ(selector.name(), std::string(100, 'n'));
}

TEST(Selectors, MadeOnManyThreadsAtOnceAgree) {
  std::array<std::vector<Question>, 4> made;
  on_threads(4, [&](int thread) {
    for (int index = 0; index < 500; ++index) {
      made.at(static_cast<std::size_t>(thread)).emplace_back("raced" + std::to_string(index));
    }
  });
  for (const auto& selectors : made) EXPECT_TRUE(selectors == made[0]);
}

TEST(Selectors, OfOneNameMadeWithTwoSignaturesAtOnceStayApart) {
  std::array<std::vector<AnySelector>, 4> made;
  on_threads(4, [&](int thread) {
    auto& own = made.at(static_cast<std::size_t>(thread));
    for (int index = 0; index < 500; ++index) {
      const std::string name = "twofold" + std::to_string(index);
      own.push_back(thread % 2 == 0 ? AnySelector{Selector<int()>{name}} : Selector<long()>{name});
      EXPECT_EQ(own.back().name(), name);
      EXPECT_EQ(own.back().signature(), thread % 2 == 0 ? "int ()" : "long ()");
    }
  });
  EXPECT_TRUE(made[0] == made[2] && made[1] == made[3]);
}

TEST(Naming, EmptyOverlongAndControlCharactersAreRefused) {
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {"", "needs a name"},
      {std::string(4097, 'n'), "4096"},
      {"two\nlines", R"("two\nlines")"},
      {std::string{"a\0b", 3}, "control character"},
      {"rub\x7f", "control character"}};
  for (const auto& bad : cases) {
    EXPECT_ERROR(Question{bad.first}, invalid_argument, "selector", bad.second);
    EXPECT_ERROR(Patch{bad.first}, invalid_argument, "patch", bad.second);
    EXPECT_ERROR(Patch{"p"}.define(bad.first), invalid_argument, "class", bad.second);
    EXPECT_ERROR(Patch{"p"}.extend(bad.first), invalid_argument, "class", bad.second);
    EXPECT_ERROR(Patch{"p"}.above(bad.first), invalid_argument, "patch", bad.second);
    EXPECT_ERROR(Change{}.remove(bad.first), invalid_argument, "patch", bad.second);
  }
  EXPECT_EQ(Question{std::string(4096, 'n')}.name().size(), 4096U);
  EXPECT_EQ(Question{"größe {}"}.name(), "größe {}");
}

class Send : public ShopTest {
 public:
  /// Gives Cart a method, and an override above it that passes all on through `next`.
  template <class Result, class... Args, class Function>
  void add(const Selector<Result(Args...)>& selector, Function function) {
    Patch patch{selector.name()};
    patch.extend<Cart>("Cart").method(selector, std::move(function));
    patch.extend<Cart>("Gift").override(selector, [](auto next, Cart&, Args... args) -> Result {
      return next(std::forward<Args>(args)...);
    });
    runtime.apply(std::move(patch));
  }

  Scope scope;
};

TEST_F(Send, TakesRefsPointersAndReferences) {
  const Ref<Object> base = cart;
  for (const std::string& answer :
       {send(cart, total), send(cart.get(), total), send(*cart, total), send(base, total)}) {
    EXPECT_EQ(answer, "shop-Cart");
  }
}

TEST_F(Send, CarriesScalarsBeyondTheRegisters) {
  const Selector<double(char, float, long, double, bool, short, int, int, long double)> sum{"sum"};
  add(sum, [](Cart&, auto... values) {
    return static_cast<double>((static_cast<long double>(values) + ...));
  });
  EXPECT_EQ(send(gift, sum, 1, 0.5F, 2, 0.25, true, 8, 16, 32, 0.125L), 60.875);
}

TEST_F(Send, CarriesReferences) {
  const Selector<long&(long&, const std::string&, const std::string*&)> swap_in{"swap_in"};
  add(swap_in,
      [](Cart& self, long& value, const std::string& text, const std::string*& seen) -> long& {
        std::swap(self.cents, value);
        seen = &text;
        return self.cents;
      });
  long value = 5;
  const std::string text;
  const std::string* seen = nullptr;
  EXPECT_EQ(&send(gift, swap_in, value, text, seen), &gift->cents);
  EXPECT_EQ(gift->cents, 5);
  EXPECT_EQ(value, 0);
  EXPECT_EQ(seen, &text);
}

TEST_F(Send, CarriesMoveOnlyValues) {
  using Box = std::unique_ptr<int>;
  const Selector<Box(Box, Box&&)> merge{"merge"};
  add(merge, [bonus = std::make_unique<int>(4)](Cart&, Box first, Box&& second) {
    *first += *Box{std::move(second)} + *bonus;
    return first;
  });
  EXPECT_EQ(*send(gift, merge, std::make_unique<int>(1), std::make_unique<int>(2)), 7);
}

TEST_F(Send, CopiesLargeValuesAndLeavesTheCallersAlone) {
  const Selector<Large(Large, Names)> stamp{"stamp"};
  add(stamp, [](Cart&, Large large, Names names) {
    large.back() = static_cast<long>(Names{std::move(names)}.size());
    return large;
  });
  Large large{};
  std::ranges::iota(large, 100);
  const Names names{"a", "b"};
  const Large stamped = send(gift, stamp, large, names);
  EXPECT_EQ(large.back(), 139);
  EXPECT_EQ(names.size(), 2U);
  large.back() = 2;
  EXPECT_EQ(stamped, large);
}

TEST_F(Send, ReturnsImmovableResults) {
  const Selector<std::atomic<long>(long)> counter{"counter"};
  add(counter, [](Cart&, long start) { return std::atomic<long>{start}; });
  EXPECT_EQ(send(gift, counter, 9).load(), 9);
}

TEST_F(Send, CallsMemberFunctionsAndPlainFunctions) {
  struct Till : Object {
    void ring(long amount) { sum += amount; }
    [[nodiscard]] long read() const { return sum; }
    long sum = 0;
  };
  const Selector<void(long)> ring{"ring:"};
  const Selector<long()> read{"read"};
  const Selector<long()> twice{"twice"};
  Patch patch{"till"};
  patch.define<Till>("Till")
      .method(ring, &Till::ring)
      .method(read, &Till::read)
      .method(twice, +[](const Till& self) { return 2 * self.sum; });
  runtime.apply(std::move(patch));
  const auto till = runtime.make<Till>("Till");
  send(till, ring, 21);
  EXPECT_EQ(send(till, read), 21);
  EXPECT_EQ(send(till, twice), 42);
}

TEST_F(Send, PassesExceptionsOn) {
  const Selector<void()> fail{"fail"};
  add(fail, [](Cart&) { throw std::out_of_range{"sold out"}; });
  EXPECT_THROW(send(gift, fail), std::out_of_range);
  EXPECT_EQ(send(gift, total), "shop-Cart");
}

TEST_F(Send, ToNilIsZeroForEveryReturnType) {
  const Ref<Cart> nil;
  send(nil, Selector<void(int)>{"any"}, 1);
  EXPECT_EQ(send(nil, Selector<long()>{"any"}), 0);
  EXPECT_FALSE(send(nil.get(), Selector<bool()>{"any"}));
  EXPECT_EQ(send(nullptr, Selector<double()>{"any"}), 0.0);
  EXPECT_EQ(send(nil, Selector<long double()>{"any"}), 0.0L);
  EXPECT_EQ(send(nil, Selector<Cart*()>{"any"}), nullptr);
  EXPECT_EQ(send(nil, Selector<Large()>{"any"}), Large{});
  EXPECT_EQ(send(nil, total), "");
  EXPECT_FALSE(send(nil, Selector<Ref<Cart>()>{"any"}));
  EXPECT_FALSE(send(nil, Selector<std::unique_ptr<int>()>{"any"}));
  EXPECT_EQ(send(nil, Selector<std::atomic<long>()>{"any"}).load(), 0);
}

TEST_F(Send, ToNilIsAnErrorIfTheResultHasNoZero) {
  EXPECT_ERROR(send(nullptr, Selector<long&()>{"slot"}), nil_result, "slot", "long& ()");
  EXPECT_ERROR(send(nullptr, Selector<std::lock_guard<std::mutex>()>{"lock"}), nil_result, "lock");
}

TEST_F(Send, UnknownSelectorNamesClassSelectorAndSignature) {
  const Selector<long(int)> absent{"weigh:"};
  EXPECT_ERROR(send(gift, absent, 1), unknown_selector, "-[Gift weigh:]", "long (int)");
  EXPECT_ERROR(send(class_of(*gift), absent, 1), unknown_selector, "+[Gift weigh:]");
}

TEST_F(Send, MismatchNamesBothSignaturesWhetherOrNotTheCacheIsWarm) {
  const Selector<long(int)> right{"weigh:"};
  const Selector<long(double)> wrong{"weigh:"};
  add(right, [](Cart&, int grams) { return grams; });
  for (int round = 0; round < 2; ++round) {
    EXPECT_ERROR(send(cart, wrong, 1), signature_mismatch, "-[Cart weigh:]", "long (int)",
                 "long (double)");
    EXPECT_EQ(send(cart, right, 3), 3);
  }
}

TEST_F(Send, WithoutAScopeIsAnErrorWhetherOrNotTheCacheIsWarm) {
  EXPECT_EQ(send(cart, total), "shop-Cart");
  on_other_thread([&] {
    EXPECT_ERROR(send(cart, total), no_scope, "total", "graft::Scope");
    EXPECT_ERROR(send(nullptr, total), no_scope, "total");
    EXPECT_EQ(ask(gift), "shop-Cart");
    const concurrent::Guard not_a_scope;
    EXPECT_ERROR(send(gift, total), no_scope, "total");
  });
}

TEST_F(Send, ToAnObjectThatGraftDidNotMakeIsAnError) {
  Cart local;
  Cart copy = *cart;
  EXPECT_ERROR(send(local, total), foreign_object, "total", "make");
  EXPECT_ERROR(send(copy, total), foreign_object, "total");
  EXPECT_ERROR(Ref<Cart>{&local}, foreign_object, "make");
  EXPECT_ERROR(class_of(local), foreign_object, "make");
  *cart = local;
  EXPECT_EQ(send(cart, total), "shop-Cart");
}

using SearchOrder = ShopTest;

TEST_F(SearchOrder, IsCategoriesThenOwnListThenSuperclass) {
  runtime.apply(Sketch{"own"}.define("Box", "Gift").override(total));
  runtime.apply(Sketch{"low"}.extend("Box").override(total));
  runtime.apply(Sketch{"high"}.extend("Cart").override(total).extend("Box").override(total));
  EXPECT_EQ(ask(make("Box")), "high-Box low-Box own-Box high-Cart shop-Cart");
  EXPECT_EQ(ask(gift), "high-Cart shop-Cart");
}

TEST_F(SearchOrder, LateCategoryIsSeenByAClassThatWasMessaged) {
  EXPECT_EQ(ask(gift), "shop-Cart");
  EXPECT_ERROR(ask(gift, tax), unknown_selector, "tax");
  runtime.apply(layer("late").method(tax));
  EXPECT_EQ(ask(gift), "late-Cart shop-Cart");
  EXPECT_EQ(ask(gift, tax), "late-Cart");
  runtime.remove("late");
  EXPECT_EQ(ask(gift), "shop-Cart");
  EXPECT_ERROR(ask(gift, tax), unknown_selector, "tax");
}

TEST_F(SearchOrder, ClassMethodsAreInheritedApartFromInstanceMethods) {
  runtime.apply(Sketch{"meta"}.extend("Cart").class_method(total).class_method(tax));
  EXPECT_EQ(ask(class_of(*gift)), "meta+Cart");
  runtime.apply(Sketch{"sub"}.extend("Gift").class_override(total));
  EXPECT_EQ(ask(runtime.find_class("Gift")), "sub+Gift meta+Cart");
  EXPECT_EQ(ask(gift), "shop-Cart");
  EXPECT_ERROR(ask(gift, tax), unknown_selector, "-[Gift tax]");
}

TEST_F(SearchOrder, ClassMethodGetsTheReceivingClassAsSelf) {
  const Selector<Ref<Cart>()> create{"create"};
  Patch patch{"factory"};
  patch.extend("Cart").class_method(create, [](Class& self) { return graft::make<Cart>(self); });
  runtime.apply(std::move(patch));
  const Scope scope;
  EXPECT_EQ(class_of(*send(class_of(*gift), create)).name(), "Gift");
}

TEST_F(SearchOrder, ClassesInheritOnlyTheRootsAnyObjectMethods) {
  const Question wrap{"wrap"};
  EXPECT_ERROR(ask(class_of(*gift), tax), unknown_selector, "+[Gift tax]");
  runtime.apply(Sketch{"any"}.extend("Cart").any_method(tax).extend("Gift").any_method(wrap));
  EXPECT_EQ(ask(class_of(*gift), tax), "any-Cart");
  EXPECT_ERROR(ask(class_of(*gift), total), unknown_selector, "+[Gift total]");
  EXPECT_ERROR(ask(class_of(*gift), wrap), unknown_selector, "+[Gift wrap]");

  runtime.apply(Sketch{"stateful"}.extend("Cart").override(tax));
  EXPECT_EQ(ask(gift, tax), "stateful-Cart any-Cart");
  EXPECT_EQ(ask(class_of(*gift), tax), "any-Cart");
}

TEST_F(SearchOrder, GenericLambdaIsNotTakenForAnAnyObjectMethod) {
  Patch patch{"generic"};
  patch.extend<Cart>("Cart").method(tax, [](auto& self) { return std::to_string(self.cents); });
  runtime.apply(std::move(patch));
  EXPECT_EQ(ask(cart, tax), "0");
  EXPECT_ERROR(ask(class_of(*cart), tax), unknown_selector, "+[Cart tax]");
}

class Cache : public ShopTest {
 public:
  /// Makes `count * spacing` selectors in a row, and gives Cart a method for every `spacing`th.
  void add_methods(int count, int spacing) {
    Patch patch{"many"};
    for (int index = 0; index < count * spacing; ++index) {
      const Question selector{std::to_string(spacing) + " apart " + std::to_string(index)};
      if (index % spacing != 0) continue;
      selectors_.push_back(selector);
      patch.extend("Cart").method(selector,
                                  [selector](Object&) { return std::string{selector.name()}; });
      patch.extend("Gift").override(selector, [](auto next, Object&) { return next(); });
    }
    runtime.apply(std::move(patch));
  }

  void expect_each_to_reach_its_own_method() const {
    for (int round = 0; round < 2; ++round) {
      for (const Question& selector : selectors_) ASSERT_EQ(ask(gift, selector), selector.name());
    }
  }

 private:
  std::vector<Question> selectors_;
};

TEST_F(Cache, Grows) {
  add_methods(1000, 1);
  expect_each_to_reach_its_own_method();
}

TEST_F(Cache, TellsCollidingSelectorsApart) {
  add_methods(40, 256);
  expect_each_to_reach_its_own_method();
}

TEST_F(Cache, IsFilledAndGrownByManyThreadsWhileCommitsEmptyIt) {
  add_methods(200, 4);
  runtime.apply(layer("sale"));
  const BusyThread committer{[&] { runtime.replace(layer("sale")); }};
  on_threads(4, [&](int) {
    for (int round = 0; round < 5; ++round) expect_each_to_reach_its_own_method();
  });
}

}  // namespace
}  // namespace graft::test
