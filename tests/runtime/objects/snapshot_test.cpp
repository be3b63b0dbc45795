// Snapshots: a view and a pool that move between threads.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <coroutine>
#include <memory>
#include <optional>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

class Snapshots : public ShopTest {
 public:
  void commit_elsewhere(Patch patch) {
    on_other_thread([&] {
      runtime.apply(std::move(patch));
      concurrent::collect();
    });
  }

  std::string ask_in(const Snapshot& snapshot) const {
    const Scope scope{snapshot};
    return ask(gift);
  }

  /// Applies a patch, and returns what expires when that is freed.
  std::weak_ptr<int> apply_watched() {
    const auto captured = std::make_shared<int>();
    Patch patch{"watched"};
    patch.extend<Cart>("Cart").method(tax, [captured](Cart&) { return std::string{"kept"}; });
    runtime.apply(std::move(patch));
    return captured;
  }
};

TEST_F(Snapshots, KeepTheirViewOnAnyThreadAndOutliveTheOneThatTookThem) {
  std::unique_ptr<Snapshot> request;
  on_other_thread([&] { request = std::make_unique<Snapshot>(); });
  commit_elsewhere(layer("sale"));
  on_other_thread([&] { EXPECT_EQ(ask_in(*request), "shop-Cart"); });
  EXPECT_EQ(ask(gift), "sale-Cart shop-Cart");
  EXPECT_EQ(ask_in(*request), "shop-Cart");
  EXPECT_FALSE(request->view_moved());
  EXPECT_EQ(current_view(), 0U);
}

TEST_F(Snapshots, TakeTheOpenScopesViewUnlessAskedForTheNewest) {
  std::optional<Snapshot> inherited;
  std::optional<Snapshot> fresh;
  {
    const Scope scope;
    commit_elsewhere(layer("sale"));
    inherited.emplace();
    fresh = Snapshot::newest();
  }
  concurrent::collect();
  EXPECT_EQ(ask_in(*inherited), "shop-Cart");
  EXPECT_EQ(ask_in(*fresh), "sale-Cart shop-Cart");
}

TEST_F(Snapshots, StolenInsideAnotherScopeLeaveItsViewAndPoolAsTheyWere) {
  const Snapshot older;
  commit_elsewhere(layer("sale"));
  int ended = 0;
  {
    const Scope own;
    autorelease(mortal([&] { ++ended; }));
    commit_elsewhere(layer("tax"));
    const Snapshot newer = Snapshot::newest();
    EXPECT_EQ(ask(gift), "sale-Cart shop-Cart");  // From the thread's private caches.
    {
      const Scope stolen{older};
      EXPECT_EQ(pool_usage().objects, 0U);
      EXPECT_EQ(ask_in(newer), "tax-Cart sale-Cart shop-Cart");
      EXPECT_EQ(ask(gift), "shop-Cart");
    }
    {
      const Scope stolen{newer};
      runtime.remove("tax");
    }
    EXPECT_EQ(ask(gift), "sale-Cart shop-Cart");
    EXPECT_FALSE(own.view_moved());
    EXPECT_EQ(pool_usage().objects, 1U);
    EXPECT_EQ(ended, 0);
  }
  EXPECT_EQ(ended, 1);
}

TEST_F(Snapshots, FollowAViewThatMovedAndNeverGoBack) {
  const Snapshot request;
  PausedThread slower{[&](const Work& pause) {
    const Scope scope{request};
    pause();
    EXPECT_EQ(ask(gift), "shop-Cart");
  }};
  Version version = 0;
  {
    const Scope scope{request};
    version = runtime.apply(layer("sale"));
    EXPECT_TRUE(scope.view_moved());
  }
  slower.finish();
  commit_elsewhere(layer("tax"));
  EXPECT_EQ(request.view(), version);
  EXPECT_TRUE(request.view_moved());
  EXPECT_EQ(ask_in(request), "sale-Cart shop-Cart");
}

TEST_F(Snapshots, GiveAViewThatHasMovedToThePartsThatItsScopeFansOutTo) {
  const Snapshot request;
  const Scope parent{request};
  runtime.apply(layer("sale"));
  EXPECT_TRUE(request.view_moved());
  on_other_thread([&] { EXPECT_EQ(ask_in(request), "sale-Cart shop-Cart"); });
}

TEST_F(Snapshots, StayForNextOnAClassThatTheyDoNotHaveYet) {
  const Snapshot older;
  Patch late{"late"};
  late.define<Cart>("Late", "Cart").override(total, [&](auto next, Cart&) {
    const Scope scope{older};
    return next();
  });
  runtime.apply(std::move(late));
  EXPECT_EQ(ask(make("Late")), "shop-Cart");
  EXPECT_FALSE(older.view_moved());
}

TEST_F(Snapshots, HoldFreesBackUntilTheLastCopyGoesAndAreNamed) {
  const std::weak_ptr<int> captured = apply_watched();
  std::optional<Snapshot> child;
  {
    const Snapshot parent;
    runtime.remove("watched");
    concurrent::collect();
    const Scope scope{parent};
    child.emplace();
  }
  EXPECT_FALSE(Runtime::quiesce(std::chrono::milliseconds{1}));
  const auto holders = concurrent::holders();
  ASSERT_EQ(std::ranges::count(holders, 1U, &concurrent::Holder::snapshots), 1);
  EXPECT_GT(std::ranges::find(holders, 1U, &concurrent::Holder::snapshots)->bytes, 0U);
  {
    const Scope scope{*child};
    EXPECT_EQ(ask(cart, tax), "kept");
  }
  EXPECT_FALSE(captured.expired());
  child.reset();
  EXPECT_TRUE(eventually([&] { return captured.expired(); }));
}

TEST_F(Snapshots, ReleaseTheirObjectsAtTheEndNewestFirstAndInTheirView) {
  Names seen;
  {
    const Snapshot request;
    for (const char* name : {"first", "second"}) {
      on_other_thread([&] {
        const Scope scope{request};
        autorelease(mortal([&, name] { seen.push_back(name + (": " + ask(gift))); }));
        const Scope nested;
        autorelease(mortal([&] { seen.emplace_back("nested"); }));
      });
    }
    commit_elsewhere(layer("sale"));
    EXPECT_EQ(seen, (Names{"nested", "nested"}));
  }
  EXPECT_EQ(seen, (Names{"nested", "nested", "second: shop-Cart", "first: shop-Cart"}));
}

TEST_F(Snapshots, LastAsLongAsAScopeThatResumedThem) {
  bool ended = false;
  auto request = std::make_unique<Snapshot>();
  {
    const Scope scope{*request};
    autorelease(mortal([&] { autorelease(mortal([&] { ended = true; })); }));
    on_other_thread([&] { request.reset(); });
    commit_elsewhere(layer("sale"));
    EXPECT_EQ(ask(gift), "shop-Cart");
    EXPECT_FALSE(ended);
  }
  EXPECT_TRUE(ended);
}

TEST_F(Snapshots, ResumedOnManyThreadsAtOnceLoseNoObjectAndFillTheirPages) {
  constexpr int threads = 4;
  constexpr int turns = 2000;
  std::atomic<int> ended{0};
  const std::size_t pages_before = statistics().pool_high_water_bytes;
  {
    const Snapshot request;
    commit_elsewhere(layer("sale"));
    on_threads(threads, [&](int) {
      for (int turn = 0; turn < turns; ++turn) {
        const Scope scope{request};
        autorelease(mortal([&] { ++ended; }));
        if (turn % 100 == 0) {
          EXPECT_EQ(ask(gift), "shop-Cart");
        }
      }
    });
    EXPECT_EQ(ended, 0);
  }
  EXPECT_EQ(ended, threads * turns);
  // A page for each turn would be 32 MB.
  EXPECT_LT(statistics().pool_high_water_bytes - pages_before, 4U << 20U);
}

TEST_F(Snapshots, ThatWereMovedFromAreRefused) {
  std::array<Snapshot, 1> places;
  const Snapshot moved{std::move(places.front())};
  EXPECT_ERROR(Scope{places[0]}, invalid_argument, "moved from");
  EXPECT_ERROR(places[0].view(), invalid_argument, "moved from");
  EXPECT_EQ(current_view(), 0U);
  places[0] = moved;
  EXPECT_EQ(ask_in(places[0]), "shop-Cart");
}

TEST_F(Snapshots, OutOfMemoryHoldNothingBack) {
  const std::weak_ptr<int> captured = apply_watched();
  int index = 0;
  for (bool failed = true; failed; ++index) {
    bool threw = false;
    failed = with_failed_allocation(index, [&] {
      try {
        const Snapshot request;
      } catch (const std::bad_alloc&) {
        threw = true;
      }
    });
    EXPECT_EQ(threw, failed);
  }
  EXPECT_GT(index, 1);
  runtime.remove("watched");
  free_retired();
  EXPECT_TRUE(captured.expired());
}

TEST_F(Snapshots, FromBeforeAForkHoldNothingBackInTheChildAndCannotBeResumed) {
  const std::weak_ptr<int> captured = apply_watched();
  const Snapshot request;
  runtime.remove("watched");
  std::optional<Scope> open{std::in_place, request};
  in_forked_child([&] {
    const Snapshot taken_in_child;
    open.reset();
    concurrent::collect();
    {
      const Scope scope{taken_in_child};
      EXPECT_EQ(ask(cart, tax), "kept");
    }
    EXPECT_ERROR(Scope{request}, no_scope, "fork");
  });
  open.reset();
  in_forked_child([&] {
    free_retired();
    EXPECT_TRUE(captured.expired());
  });
  EXPECT_FALSE(captured.expired());
}

/// A coroutine that runs until its first suspension, and is then resumed by hand.
struct Task : std::coroutine_handle<> {
  // NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static): the
  // language names and calls these.
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  // NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)
};

Task hold_a_scope_across_a_suspension() {
  const Scope scope;
  co_await std::suspend_always{};
}

TEST(SuspendedScope, StopsTheProgramWhenItClosesOnAnotherThread) {
  expect_abort(
      [] {
        const Task task = hold_a_scope_across_a_suspension();
        on_other_thread([&] { task.resume(); });
      },
      "closed on the wrong thread.*graft::Snapshot");
}

TEST(SuspendedScope, OnASnapshotStopsTheProgramWhenItsThreadEnds) {
  expect_abort(
      [] {
        const Snapshot request = Snapshot::newest();
        std::optional<Scope> left_open;
        on_other_thread([&] { left_open.emplace(request); });
      },
      "a thread ended inside a scope that resumes a graft::Snapshot");
}

TEST(SuspendedScope, StopsTheProgramWhenItClosesOutOfOrder) {
  expect_abort(
      [] {
        const Task first = hold_a_scope_across_a_suspension();
        hold_a_scope_across_a_suspension();
        first.resume();
      },
      "closed out of order.*graft::Snapshot");
}

}  // namespace
}  // namespace graft::test
