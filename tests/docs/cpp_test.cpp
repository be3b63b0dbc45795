// Runs the manual's C++ examples. Each test gives a block the names that it takes for granted,
// includes it, and checks what its page says.
#include <gmock/gmock.h>
#include <syslog.h>

#include <atomic>
#include <chrono>
#include <coroutine>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

// Two blocks include these as well, in a function, where they must have been read already.
#include <graft/concurrent/leaks.hpp>
#include <graft/control.hpp>

#include "concepts/cart.hpp"
#include "tests/support/program.hpp"

namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::internal::CaptureStderr;
using testing::internal::CaptureStdout;
using testing::internal::GetCapturedStderr;
using testing::internal::GetCapturedStdout;

constexpr std::chrono::seconds patience{60};

std::string block(const char* name) { return graft::test::contents_of(fs::path{BLOCKS} / name); }

template <class Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const graft::Error& error) {
    return error.what() + std::string{"\n"};
  }
  return "no error";
}

long total_of(const graft::Ref<Cart>& cart) {
  const graft::Scope scope;
  return graft::send(cart, total);
}

graft::Patch sale(long percent = 10) {
  graft::Patch patch{"sale"};
  patch.extend<Cart>("Cart").override(
      total, [percent](auto next, Cart&) { return next() * (100 - percent) / 100; });
  return patch;
}

/// Has the classes of the manual's first example, and works in an empty directory.
struct Manual : testing::Test {
  Manual() {
    fs::current_path(directory);
#include "concepts/methods.inc"
  }
  ~Manual() override {
    fs::current_path(directory.parent_path());
    fs::remove_all(directory);
  }

  [[nodiscard]] graft::Ref<Cart> full_cart() const { return runtime.make<Cart>("Cart", 1000); }

  fs::path directory = graft::test::scratch_directory();
  graft::Runtime runtime;
};

// concepts.md

TEST_F(Manual, Methods) {
  const graft::Scope scope;
  const graft::Ref<Cart> cart = graft::send(runtime.find_class("Cart"), empty);
  const graft::Ref<Cart> gift_cart = runtime.make<GiftCart>("GiftCart");
  graft::send(cart, add, 100);
  graft::send(gift_cart, add, 100);
  EXPECT_EQ(total_of(cart), 100);
  EXPECT_EQ(total_of(gift_cart), 150);
}

TEST_F(Manual, Protocols) {
  const auto cart = full_cart();
  graft::Patch patch{"priced"};
#include "concepts/protocols.inc"
  runtime.apply(std::move(patch));
  const graft::Scope scope;
  EXPECT_FALSE(graft::send(cart, is_free));
  EXPECT_TRUE(graft::send(runtime.make<Cart>("Cart"), is_free));
  runtime.remove("priced");
  EXPECT_FALSE(graft::responds_to(cart, is_free));
}

TEST_F(Manual, OverrideProtection) {
  graft::Patch patch{"accident"};
  patch.extend<Cart>("Cart").method(total, [](Cart&) { return 0L; });
  EXPECT_EQ(error_of([&] { runtime.apply(std::move(patch)); }), block("concepts/accident.txt"));
}

// embedding.md

struct Request {
  std::vector<long> prices;
};
struct Response {
  long total = 0;
  std::string receipt;
};
const graft::Selector<std::string()> receipt{"receipt"};

#include "embedding/handle.inc"

TEST_F(Manual, ARequestSeesOneVersion) {
  graft::Patch patch{"receipts"};
  patch.extend<Cart>("Cart")
      .method(receipt, [](Cart& self) { return std::to_string(graft::send(self, total)); })
      .override(add, [this](auto next, Cart&, long cents) {
        std::thread{[&] { runtime.apply(sale()); }}.join();
        next(cents);
      });
  runtime.apply(std::move(patch));
  Response response;
  handle(runtime, {{1000}}, response);
  EXPECT_EQ(response.total, 1000);
  EXPECT_EQ(response.receipt, "1000");
  EXPECT_EQ(total_of(full_cart()), 900);
}

[[noreturn]] void start_with_the_scalable_allocator() {
#include "embedding/allocator.inc"
  const graft::Runtime runtime;
  const bool is_in_use =
      graft::concurrent::is_checking_leaks() ||  // The checker wraps it.
      &graft::concurrent::allocator() == &graft::concurrent::scalable_allocator();
  _exit(is_in_use ? 0 : 1);
}

TEST(ManualDeathTest, Allocator) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has no allocator yet.
  EXPECT_EXIT(start_with_the_scalable_allocator(), testing::ExitedWithCode(0), "");
}

TEST_F(Manual, ConcurrentAlone) {
  static std::atomic<int> deleted;
  struct Route {
    ~Route() { ++deleted; }
    std::string path;
  };
  std::vector<std::string> tried;
  const auto try_route = [&](const Route& route) { tried.push_back(route.path); };
  deleted = 0;
#include "embedding/routes.inc"
  EXPECT_THAT(tried, ElementsAre("/cart"));
  ASSERT_TRUE(graft::Runtime::quiesce(patience));
  EXPECT_EQ(deleted, 1);
}

// async.md

struct Task {
  // NOLINTBEGIN(readability-*): the language names and calls these.
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  // NOLINTEND(readability-*)
};

struct Suspension : std::suspend_always {
  void await_suspend(std::coroutine_handle<> coroutine) const { *waiting = coroutine; }
  std::coroutine_handle<>* waiting;
};

Task serve(graft::Runtime& runtime, Response& response, std::coroutine_handle<>& waiting) {
  const auto look_up_stock = [&] { return Suspension{{}, &waiting}; };
#include "async/request.inc"
}

TEST_F(Manual, ARequestKeepsItsViewOnAnotherThread) {
  Response response;
  std::coroutine_handle<> waiting;
  serve(runtime, response, waiting);
  runtime.apply(sale());
  std::thread{waiting}.join();
  EXPECT_EQ(response.total, 1000);
}

// plugins.md

TEST_F(Manual, LoadingAPlugin) {
  fs::copy_file(SALE_PLUGIN, "sale.so");
  graft::set_trace(graft::LogTopic::commit, true);
  CaptureStderr();
#include "plugins/load.inc"
  graft::set_trace(graft::LogTopic::commit, false);
  EXPECT_THAT(GetCapturedStderr(),
              ContainsRegex("adds -.Cart total.*replaces -.Cart total.*removes"));
  ASSERT_TRUE(graft::Runtime::quiesce(patience));
  for (const auto& plugin : graft::loaded_plugins()) EXPECT_NE(plugin.name, "sale");
}

TEST_F(Manual, ALibraryThatIsNoPlugin) {
  fs::copy_file(NO_PLUGIN, "sale.so");
  EXPECT_EQ(error_of([] { return graft::load("sale.so"); }), block("plugins/not_a_plugin.txt"));
}

TEST_F(Manual, WhatIsMapped) {
  runtime.apply(graft::load(METER_PLUGIN));
  runtime.remove("meter");
  ASSERT_TRUE(graft::Runtime::quiesce(patience));
  CaptureStderr();
#include "plugins/mapped.inc"
  EXPECT_THAT(GetCapturedStderr(), ContainsRegex("meter.so stayed: .*nodelete"));
}

// operating.md

TEST_F(Manual, Endpoint) {
  const fs::path plugin_directory = directory / "plugins";
  const fs::path socket_path = directory / "graft.sock";
  fs::create_directory(plugin_directory);
  graft::test::write_file(plugin_directory / "sale.so", graft::test::contents_of(SALE_PLUGIN));
  const auto shop_patch = [] { return graft::Patch{"host"}; };
#include "operating/endpoint.inc"
  EXPECT_THAT(runtime.patches(), ElementsAre("shop", "host", "sale"));
  EXPECT_EQ(total_of(full_cart()), 900);
  EXPECT_TRUE(fs::is_socket(socket_path));
}

// objects.md

TEST_F(Manual, Making) {
#include "objects/make.inc"
  EXPECT_EQ(total_of(cart), 250);
  EXPECT_EQ(&graft::class_of(*other), &graft::class_of(*cart));
  EXPECT_FALSE(runtime.find_class("Basket"));
}

TEST_F(Manual, Autorelease) {
  graft::Weak<Cart> watched;
  {
    const graft::AutoreleasePool pool;
#include "objects/autorelease.inc"
    watched = graft::Ref<Cart>{spare};
    EXPECT_TRUE(watched.lock());
  }
  EXPECT_FALSE(watched.lock());
}

TEST_F(Manual, WeakReferences) {
  const graft::Scope scope;
  graft::Ref<Cart> cart = full_cart();
#include "objects/weak.inc"
  EXPECT_EQ(total_of(cart), 1100);
  cart = nullptr;
  EXPECT_FALSE(last_seen.lock());
}

TEST_F(Manual, AReplaceTakesOverNamedState) {
  runtime.apply(graft::load(METER_PLUGIN));
  const auto cart = full_cart();
  EXPECT_EQ(total_of(cart) + total_of(cart) + total_of(full_cart()), 3000);

  graft::Patch successor{"meter"};
  const auto served = successor.state<std::atomic<long>>("served");
  const auto visits = successor.object_state<std::atomic<long>>("visits");
  runtime.replace(std::move(successor));
  const graft::Scope scope;
  EXPECT_EQ(served.get(), 3);
  EXPECT_EQ(visits.get(*cart), 2);
}

// messaging.md

TEST_F(Manual, Forwarding) {
  graft::Patch patch{"proxies"};
#include "messaging/forwarding.inc"
  runtime.apply(std::move(patch));
  const auto recorder = runtime.make<Recorder>("Recorder");
  recorder->target = full_cart();
  const graft::Scope scope;
  EXPECT_EQ(graft::send(runtime.make<Alias>("Alias", full_cart()), total), 1000);
  EXPECT_EQ(graft::send(recorder, total), 1000);
  EXPECT_THAT(recorder->seen, ElementsAre("total"));
}

TEST_F(Manual, Nil) {
#include "messaging/nil.inc"
  EXPECT_EQ(error_of([] { total_of(nullptr); }), block("messaging/nil.txt"));
  graft::set_nil_receiver(nullptr);
  EXPECT_EQ(total_of(nullptr), 0);
}

TEST_F(Manual, SendingByName) {
  const graft::Scope scope;
  const auto cart = full_cart();
  CaptureStdout();
#include "messaging/by_name.inc"
  EXPECT_EQ(GetCapturedStdout(), "1250");
}

TEST_F(Manual, Searching) {
  runtime.apply(sale());
  const auto cart = full_cart();
  CaptureStdout();
#include "messaging/search.inc"
  EXPECT_EQ(GetCapturedStdout(), "Cart from sale\nCart from shop\n");
  EXPECT_EQ(before_any_sale, 1000);
  EXPECT_EQ(own.method().patch, "shop");
}

// inspecting.md

TEST_F(Manual, Explaining) {
  runtime.apply(sale());
  const auto gift_cart = runtime.make<GiftCart>("GiftCart");
  CaptureStdout();
#include "inspecting/explain.inc"
  EXPECT_EQ(GetCapturedStdout(), block("inspecting/explain.txt"));
}

TEST_F(Manual, Listing) {
  runtime.apply(sale());
  const auto cart_class = runtime.find_class("Cart");
  CaptureStdout();
#include "inspecting/list.inc"
  EXPECT_EQ(GetCapturedStdout(), "shop \nsale \nCart from sale: 1\nCart from shop: 2\n");
}

TEST_F(Manual, Traces) {
  runtime.apply(sale());
  const auto set_traces = [](bool on) {
    graft::set_trace(graft::LogTopic::commit, on);
    graft::set_trace(graft::LogTopic::search, on);
  };
  set_traces(true);
  CaptureStderr();
  const std::string version = "version " + std::to_string(runtime.replace(sale(25)));
  {
    const graft::Scope scope;
    graft::search(*runtime.find_class("Cart"), total);
    graft::send(runtime.make<GiftCart>("GiftCart"), add, 1);
  }
  set_traces(false);
  const std::string_view shown = "version 5";
  std::string expected = block("inspecting/trace.txt");
  for (auto at = expected.find(shown); at != std::string::npos; at = expected.find(shown, at + 1)) {
    expected.replace(at, shown.size(), version);
  }
  EXPECT_EQ(GetCapturedStderr(), expected);
}

TEST_F(Manual, LogSink) {
  // Takes the place of the C library's, to keep the test out of the machine's log.
  static std::vector<std::pair<int, std::string>> logged;
  static constexpr auto syslog = [](int priority, const char*, int length, const char* text) {
    logged.emplace_back(priority, std::string(text, static_cast<std::size_t>(length)));
  };
#include "inspecting/log_sink.inc"
  graft::Patch patch{"faulty"};
  patch.extend("Cart").on_load([](graft::Class&) { throw std::runtime_error{"out of stock"}; });
  runtime.apply(std::move(patch));
  graft::set_log_sink(nullptr);
  EXPECT_THAT(std::exchange(logged, {}),
              ElementsAre(testing::Pair(LOG_WARNING, HasSubstr("out of stock"))));
}

// leaks.md

TEST_F(Manual, LeaksOnRequest) {
  graft::Ref<Cart> kept;
  const auto serve_one_request = [&] { kept = full_cart(); };
  CaptureStderr();
#include "leaks/on_request.inc"
  EXPECT_EQ(GetCapturedStderr().contains("1 x instance of \"Cart\""),
            graft::concurrent::is_checking_leaks());
}

}  // namespace
