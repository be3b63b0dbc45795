// Promises 1 to 3: readers never wait, see whole commits, and keep one version for a request.
#include <memory>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

Sketch box(std::string_view label) {
  return std::move(Sketch{"box", label}.define("Box", "Gift").method(tax).class_method(tax));
}

/// Two patches that always carry the same label.
Change relabel(std::string_view label) { return Change{}.replace(shop(label)).replace(box(label)); }

/// Expects all that `relabel` touches to be of one version in one scope, and returns its label.
std::string label_seen_by(const Ref<Cart>& box) {
  const Scope scope;
  const std::string first = ask(box);
  std::string label = first.substr(0, first.find('-'));
  EXPECT_EQ(ask(box, tax), label + "-Box");
  EXPECT_EQ(ask(class_of(*box), tax), label + "+Box");
  EXPECT_EQ(ask(box), label + "-Cart");
  EXPECT_FALSE(scope.view_moved());
  return label;
}

class View : public ShopTest {
 public:
  void commit_elsewhere(Change change) {
    on_other_thread([&] {
      runtime.commit(std::move(change));
      concurrent::collect();
    });
  }

  [[nodiscard]] std::uint64_t moves() const { return statistics().view_moves - moves_before_; }

 private:
  std::uint64_t moves_before_ = statistics().view_moves;
};

TEST_F(View, IsTheNewestVersionInsideAScopeAndZeroOutside) {
  const Version version = runtime.apply(layer("sale"));
  EXPECT_EQ(current_view(), 0U);
  {
    const Scope scope{runtime};
    EXPECT_EQ(current_view(), version);
  }
  EXPECT_EQ(current_view(), 0U);
  EXPECT_EQ(moves(), 0U);
}

TEST_F(View, StaysWhileOthersCommitWhetherCachesAreWarmOrCold) {
  {
    const Scope scope{runtime};
    EXPECT_EQ(ask(cart), "shop-Cart");
    commit_elsewhere(Change{}.apply(layer("sale").method(tax)));
    commit_elsewhere(Change{}.replace(shop("new")));
    on_other_thread([&] { EXPECT_EQ(ask(gift), "sale-Cart new-Cart"); });
    EXPECT_EQ(ask(cart), "shop-Cart");
    EXPECT_EQ(ask(gift), "shop-Cart");
    EXPECT_ERROR(ask(gift, tax), unknown_selector, "tax");
    EXPECT_FALSE(scope.view_moved());
  }
  EXPECT_EQ(ask(cart), "sale-Cart new-Cart");
  EXPECT_EQ(moves(), 0U);
}

TEST_F(View, IsSharedByNestedScopesOfAnyRuntime) {
  Shop other;
  const Scope outer{runtime};
  on_other_thread([&] { other.runtime.apply(layer("sale")); });
  const Scope inner{other.runtime};
  EXPECT_EQ(ask(other.cart), "shop-Cart");
  runtime.apply(layer("own"));
  EXPECT_EQ(ask(other.cart), "shop-Cart");
  EXPECT_EQ(ask(cart), "own-Cart shop-Cart");
  EXPECT_TRUE(outer.view_moved());
  EXPECT_FALSE(inner.view_moved());
}

TEST_F(View, IsSharedByLookupByName) {
  runtime.apply(Sketch{"old"}.define("Old", "Cart").define("Reborn").method(tax));
  const Scope scope{runtime};
  commit_elsewhere(
      Change{}.remove("old").apply(Sketch{"new"}.define("New").define("Reborn").method(tax)));
  EXPECT_FALSE(runtime.find_class("New"));
  EXPECT_ERROR(make("New"), unknown_class, "New");
  EXPECT_EQ(ask(make("Old")), "shop-Cart");
  EXPECT_EQ(ask(make("Reborn"), tax), "old-Reborn");
  EXPECT_FALSE(scope.view_moved());
}

TEST_F(View, MovesWhenTheThreadCommits) {
  const Scope outer{runtime};
  commit_elsewhere(Change{}.apply(layer("theirs")));
  EXPECT_EQ(ask(cart), "shop-Cart");
  {
    const Scope inner{runtime};
    const Version version = runtime.apply(layer("ours"));
    EXPECT_EQ(current_view(), version);
    EXPECT_TRUE(inner.view_moved());
  }
  EXPECT_TRUE(outer.view_moved());
  EXPECT_FALSE(Scope{}.view_moved());
  EXPECT_EQ(ask(cart), "ours-Cart theirs-Cart shop-Cart");
  EXPECT_EQ(moves(), 1U);
}

TEST_F(View, StaysForAnObjectOfANewerClass) {
  const Scope scope{runtime};
  commit_elsewhere(Change{}.apply(layer("sale")).apply(box("box")));
  Ref<Cart> newer;
  on_other_thread([&] { newer = make("Box"); });
  EXPECT_EQ(ask(cart), "shop-Cart");
  EXPECT_FALSE(scope.view_moved());
  EXPECT_EQ(ask(newer, tax), "box-Box");
  EXPECT_EQ(ask(newer), "sale-Cart shop-Cart");
  EXPECT_FALSE(scope.view_moved());
  EXPECT_EQ(ask(cart), "shop-Cart");
  EXPECT_FALSE(runtime.find_class("Box"));
  EXPECT_EQ(moves(), 0U);
}

TEST_F(View, ReachesAClassThatCameAndWentAfterIt) {
  const Scope scope{runtime};
  Ref<Cart> newer;
  on_other_thread([&] {
    runtime.apply(box("box"));
    newer = make("Box");
    runtime.remove("box");
  });
  EXPECT_EQ(ask(newer, tax), "box-Box");
  EXPECT_EQ(ask(newer), "shop-Cart");
  EXPECT_EQ(moves(), 0U);
}

TEST_F(View, MovesForNothingElse) {
  const Scope scope{runtime};
  commit_elsewhere(Change{}.replace(shop("new")).apply(box("box")));
  Ref<Cart> newer_object;
  Ref<Cart> of_newer_class;
  on_other_thread([&] {
    newer_object = make("Gift");
    of_newer_class = make("Box");
  });
  EXPECT_EQ(ask(newer_object), "shop-Cart");
  of_newer_class.reset();
  EXPECT_ERROR(runtime.apply(shop()), duplicate_patch, "shop");
  EXPECT_TRUE(runtime.dry_run(Change{}.apply(layer("sale"))).conflicts.empty());
  EXPECT_EQ(runtime.patches().size(), 2U);
  EXPECT_FALSE(scope.view_moved());
  EXPECT_EQ(moves(), 0U);
}

TEST_F(View, NoThreadSeesPartOfACommitOrGoesBack) {
  runtime.commit(Change{}.replace(shop("0")).apply(box("0")));
  const Ref<Cart> object = make("Box");
  std::atomic<int> returned{0};
  const auto read = [&] {
    const int at_least = returned.load(std::memory_order_acquire);
    EXPECT_GE(std::stoi(label_seen_by(object)), at_least);
  };
  const BusyThread first{read};
  const BusyThread second{read};
  const BusyThread short_lived{[&] { on_other_thread(read); }};
  for (int version = 1; version <= 1000 && !HasFailure(); ++version) {
    runtime.commit(relabel(std::to_string(version)));
    returned.store(version, std::memory_order_release);
    if (version % 100 == 0) first.await_round();
  }
}

TEST_F(View, ClassesAndTheirCategoriesComeAndGoTogether) {
  const auto read = [&] {
    const Scope scope{runtime};
    const Ref<Class> found = runtime.find_class("Box");
    ASSERT_EQ(ask(gift), found ? "sale-Cart shop-Cart" : "shop-Cart");
    if (!found) return;
    EXPECT_EQ(ask(*autorelease(graft::make<Cart>(*found))), "sale-Cart shop-Cart");
    EXPECT_EQ(ask(found, tax), "box+Box");
  };
  const BusyThread first{read};
  const BusyThread second{read};
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    runtime.commit(Change{}.apply(box("box")).apply(layer("sale")));
    if (round % 40 == 0) first.await_round();
    runtime.commit(Change{}.remove("box").remove("sale"));
    concurrent::collect();
  }
}

TEST_F(View, CommitsDoNotWaitForReaders) {
  const PausedThread reader = thread_inside<Scope>();
  for (int count = 0; count < 100; ++count) runtime.replace(shop(std::to_string(count)));
  EXPECT_EQ(ask(cart), "99-Cart");
}

TEST(Readers, ProceedWhileACommitterIsFrozenAtEachAllocation) {
  int index = 0;
  for (;; ++index) {
    Shop cold;
    cold.runtime.apply(box("shop"));
    cold.runtime.apply(Sketch{"leaving"}.define("Leaving", "Cart"));
    const Ref<Cart> object = cold.make("Box");
    Change change = relabel("new").remove("leaving").apply(Sketch{"coming"}.define("Coming"));
    PausedThread committer =
        frozen_at_allocation(index, [&] { cold.runtime.commit(std::move(change)); });
    if (!committer.has_paused()) break;
    on_other_thread([&] {
      const Scope scope;
      const bool is_old = label_seen_by(object) == "shop";
      EXPECT_EQ(!cold.runtime.find_class("Coming"), is_old);
      EXPECT_EQ(!cold.runtime.find_class("Leaving"), !is_old);
      EXPECT_EQ(label_seen_by(Ref{autorelease(cold.make("Box"))}) == "shop", is_old);
      EXPECT_ERROR(ask(object, Question{"fresh" + std::to_string(index)}), unknown_selector, "Box");
      EXPECT_GT(statistics().commits, 0U);
    });
    committer.finish();
    ASSERT_EQ(label_seen_by(object), "new");
  }
  EXPECT_GT(index, 10);
}

TEST(Readers, PausedWhileFillingACacheNeverBringBackAReplacedMethod) {
  int index = 0;
  for (;; ++index) {
    Shop cold;
    cold.runtime.apply(layer("sale"));
    cold.runtime.apply(Sketch{"empties the caches"}.extend("Cart"));
    std::string answer;
    PausedThread filler = frozen_at_allocation(index, [&] { answer = ask(cold.gift); });
    if (!filler.has_paused()) break;
    EXPECT_EQ(ask(cold.cart), "sale-Cart shop-Cart");
    cold.runtime.commit(Change{}.replace(shop("new")).replace(layer("sale", "new")));
    concurrent::collect();
    filler.finish();
    // The new answer is for a thread that paused before its scope had opened.
    EXPECT_TRUE(answer == "sale-Cart shop-Cart" || answer == "new-Cart new-Cart") << answer;
    ASSERT_EQ(ask(cold.gift), "new-Cart new-Cart");
  }
  EXPECT_GT(index, 1);
}

TEST(Scopes, ClosedOnTheWrongThreadStopTheProgram) {
  expect_abort(
      [] {
        auto scope = std::make_unique<Scope>();
        on_other_thread([&] {
          const Scope own;
          scope.reset();
        });
      },
      "closed on the wrong thread");
}

TEST(Scopes, ClosedOutOfOrderStopTheProgram) {
  expect_abort(
      [] {
        auto outer = std::make_unique<Scope>();
        const AutoreleasePool inner;
        outer.reset();
      },
      "closed out of order");
}

}  // namespace
}  // namespace graft::test
