// Methods that are coroutines, whose frames outlive scopes and patches.
#include <algorithm>
#include <coroutine>
#include <cstdlib>
#include <generator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "tests/runtime/dispatch/coroutine_types.hpp"
#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

class CoroutineMethods : public ShopTest {
 public:
  using Labels = std::generator<std::string>;
  using SharedLabel = std::shared_ptr<const std::string>;

  /// A capture whose destruction `count_live_captures` observes.
  SharedLabel make_label(const std::string& text) {
    auto label = std::make_shared<const std::string>(text);
    captures_.push_back(label);
    return label;
  }

  long count_live_captures() {
    free_retired();
    return std::ranges::count(captures_, false, &std::weak_ptr<const std::string>::expired);
  }

  Patch make_base(const std::string& text) {
    Patch patch{"base"};
    patch.extend<Cart>("Cart").method(
        list_labels, [label = make_label(text)](Cart&) -> Labels { co_yield *label; });
    return patch;
  }

  Patch make_layer(const std::string& name) { return make_layer(name, name); }

  Patch make_layer(const std::string& name, const std::string& text) {
    Patch patch{name};
    patch.extend<Cart>("Cart").override(list_labels,
                                        [label = make_label(text)](auto next, Cart&) -> Labels {
                                          co_yield *label;
                                          co_yield std::ranges::elements_of(next());
                                        });
    return patch;
  }

  template <class Signature, class... Args>
  auto send_in_scope(const Selector<Signature>& selector, Args&&... args) {
    const Scope scope;
    return send(cart, selector, std::forward<Args>(args)...);
  }

  static Names collect_labels(Labels labels) {
    Names collected;
    for (std::string&& label : labels) collected.push_back(std::move(label));
    return collected;
  }

  bool is_plugin_in_state(std::string_view name, LoadedPlugin::State state) {
    EXPECT_TRUE(runtime.quiesce(std::chrono::minutes{1}));
    return std::ranges::any_of(loaded_plugins(), [&](const LoadedPlugin& plugin) {
      return plugin.file == name && plugin.state == state;
    });
  }

 private:
  std::vector<std::weak_ptr<const std::string>> captures_;
};

TEST_F(CoroutineMethods, FrameKeepsItsChainAfterThePatchesAreRemoved) {
  runtime.apply(make_base("base"));
  runtime.apply(make_layer("low"));
  runtime.apply(make_layer("high"));
  Labels labels = send_in_scope(list_labels);
  runtime.commit(Change{}.remove("high").remove("low").remove("base"));
  EXPECT_EQ(count_live_captures(), 3);

  on_other_thread(
      [&] { EXPECT_EQ(collect_labels(std::move(labels)), (Names{"high", "low", "base"})); });
  EXPECT_EQ(count_live_captures(), 0);
}

TEST_F(CoroutineMethods, LateNextRunsTheVersionOfTheSend) {
  runtime.apply(make_base("old"));
  runtime.apply(make_layer("layer"));
  Labels labels = send_in_scope(list_labels);
  runtime.replace(make_base("new"));

  const Scope newer_scope;
  EXPECT_EQ(collect_labels(std::move(labels)), (Names{"layer", "old"}));
  EXPECT_EQ(collect_labels(send(cart, list_labels)), (Names{"layer", "new"}));
}

TEST_F(CoroutineMethods, FrameOutlivesThePrivateCacheOfAnOldSnapshot) {
  runtime.apply(make_base("base"));
  runtime.apply(make_layer("layer"));
  const Snapshot request = Snapshot::newest();
  runtime.apply(make_layer("later"));
  Labels labels = [&] {
    const Scope scope{request};
    return send(cart, list_labels);
  }();
  const Scope scope{request};
  EXPECT_EQ(collect_labels(std::move(labels)), (Names{"layer", "base"}));
}

TEST_F(CoroutineMethods, SuspendedFrameRetainsNoOtherPatch) {
  runtime.apply(make_base("base"));
  std::optional labels = send_in_scope(list_labels);
  EXPECT_EQ(*labels->begin(), "base");
  runtime.apply(make_layer("later"));
  runtime.commit(Change{}.remove("later").remove("base"));
  EXPECT_EQ(count_live_captures(), 1);
  labels.reset();
  EXPECT_EQ(count_live_captures(), 0);
}

TEST_F(CoroutineMethods, FramesSeeOneVersionDuringConcurrentCommits) {
  runtime.commit(Change{}.apply(make_base("0")).apply(make_layer("layer", "0")));
  const auto check_frame = [&] {
    const Names labels = collect_labels(send_in_scope(list_labels));
    EXPECT_EQ(labels, Names(2, labels.front()));
  };
  {
    const BusyThread first_reader{check_frame};
    const BusyThread second_reader{check_frame};
    for (int version = 1; version <= 200; ++version) {
      const std::string text = std::to_string(version);
      runtime.commit(Change{}.replace(make_base(text)).replace(make_layer("layer", text)));
      if (version % 20 == 0) first_reader.await_round();
    }
  }
  EXPECT_EQ(count_live_captures(), 2);
}

TEST_F(CoroutineMethods, FrameKeepsSelfAndByValueArguments) {
  const Selector<Labels(std::string, long) const> describe{"describe"};
  Patch patch{"arguments"};
  patch.extend<Cart>("Cart").method(
      describe, [](const Cart& self, const std::string& text, const long& cents) -> Labels {
        co_yield text + std::to_string(self.cents + cents);
      });
  runtime.apply(std::move(patch));
  cart->cents = 40;
  Labels labels = send_in_scope(describe, std::string(50, 'x'), 2);
  const Weak<Cart> weak = cart;
  cart.reset();
  EXPECT_FALSE(weak.expired());
  EXPECT_EQ(collect_labels(std::move(labels)), Names{std::string(50, 'x') + "42"});
  EXPECT_TRUE(weak.expired());
}

TEST_F(CoroutineMethods, LateNextOpensAScopeAndPropagatesExceptions) {
  Patch patch{"base"};
  patch.extend<Cart>("Cart").method(
      list_labels, [](Cart& self) -> Labels { throw std::runtime_error{send(self, total)}; });
  runtime.apply(std::move(patch));
  runtime.apply(make_layer("layer"));
  try {
    collect_labels(send_in_scope(list_labels));
    ADD_FAILURE() << "the generator did not throw";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "shop-Cart");
  }
}

TEST_F(CoroutineMethods, NextWithNoMethodUnderItThrows) {
  runtime.apply(make_base("base"));
  Patch patch{"gift"};
  patch.extend<Cart>("Gift").override(
      list_labels, [](auto next, Cart&) -> Labels { co_yield std::ranges::elements_of(next()); });
  runtime.apply(std::move(patch));
  const Scope scope;
  const auto result = search(class_of(*gift), list_labels, {.inheritance = {.superclass = false}});
  EXPECT_ERROR(collect_labels(result.call(gift, list_labels)), no_next_method,
               "-[Gift list_labels]");
}

TEST_F(CoroutineMethods, InvocationForwardsTheFrame) {
  runtime.apply(make_base("base"));
  Patch patch{"proxy"};
  patch.define("Proxy").method(forward_invocation,
                               [this](Object&, Invocation& call) { call.send_to(cart); });
  runtime.apply(std::move(patch));
  Labels labels = [&] {
    const Scope scope;
    return send(runtime.make<Object>("Proxy"), list_labels);
  }();
  runtime.remove("base");
  EXPECT_EQ(count_live_captures(), 1);
  EXPECT_EQ(collect_labels(std::move(labels)), Names{"base"});
}

TEST_F(CoroutineMethods, UserDefinedTaskIsWrapped) {
  using Task = LazyTask<std::string>;
  Patch patch{"tasks"};
  patch.extend<Cart>("Cart").method(
      fetch_label, [label = make_label("base")](Cart&) -> Task { co_return *label; });
  patch.extend<Cart>("Gift").override(fetch_label,
                                      [label = make_label("gift ")](auto next, Cart&) -> Task {
                                        co_return *label + co_await next();
                                      });
  runtime.apply(std::move(patch));
  cart = gift;
  {
    Task task = send_in_scope(fetch_label);
    runtime.remove("tasks");
    EXPECT_EQ(count_live_captures(), 2);
    EXPECT_EQ(task.run_to_completion(), "gift base");
  }
  EXPECT_EQ(count_live_captures(), 0);
}

TEST_F(CoroutineMethods, DetachedTaskOwnsItsLifetimeParameter) {
  const Selector<DetachedTask()> notify{"notify"};
  std::coroutine_handle<> suspended;
  Names notified;
  Patch patch{"detached"};
  patch.extend<Cart>("Cart").method(
      notify, [&, label = make_label("base")](MethodLifetime, Cart&) -> DetachedTask {
        co_await SuspendInto{suspended};
        notified.push_back(*label);
      });
  patch.extend<Cart>("Gift").override(
      notify, [&, label = make_label("gift")](auto next, Cart&) -> DetachedTask {
        co_await SuspendInto{suspended};
        notified.push_back(*label);
        next();
      });
  runtime.apply(std::move(patch));
  cart = gift;
  send_in_scope(notify);
  runtime.remove("detached");

  for (long live_count = 2; live_count > 0; --live_count) {
    EXPECT_EQ(count_live_captures(), live_count);
    on_other_thread([handle = suspended] { handle.resume(); });
  }
  EXPECT_EQ(notified, (Names{"gift", "base"}));
  EXPECT_EQ(count_live_captures(), 0);
}

TEST_F(CoroutineMethods, GeneratorKeepsItsPluginMappedUntilItIsDestroyed) {
  runtime.apply(load(COROUTINE_PLUGIN_FILE));
  Labels labels = send_in_scope(list_labels);
  runtime.remove("coroutines");
  EXPECT_TRUE(is_plugin_in_state(COROUTINE_PLUGIN_FILE, LoadedPlugin::State::draining));
  on_other_thread([&] {
    EXPECT_EQ(collect_labels(std::move(labels)).back(),
              "a label that is allocated by the plugin, again");
  });
  EXPECT_FALSE(is_plugin_in_state(COROUTINE_PLUGIN_FILE, LoadedPlugin::State::draining));
  EXPECT_FALSE(is_plugin_in_state(COROUTINE_PLUGIN_FILE, LoadedPlugin::State::resident));
}

// In a child process, since the plugin stays mapped.
TEST_F(CoroutineMethods, TaskMakesItsPluginResident) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run_task = [&] {
    runtime.apply(load(COROUTINE_PLUGIN_FILE));
    LazyTask<std::string> task = send_in_scope(fetch_label);
    runtime.remove("coroutines");
    free_retired();
    return task.run_to_completion() == "a label that is allocated by the plugin";
  };
  EXPECT_EXIT(std::_Exit(run_task() && is_plugin_in_state(COROUTINE_PLUGIN_FILE,
                                                          LoadedPlugin::State::resident)
                             ? 0
                             : 1),
              testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace graft::test
