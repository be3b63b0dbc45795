// Promise 4 for methods and their captured state, running out of memory, and leaks.
#include <unistd.h>

#include <chrono>
#include <memory>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/out_of_memory.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using namespace std::chrono_literals;

class CapturedState : public ShopTest {
 public:
  /// Work that does nothing, but holds state whose destructor runs `at_end`.
  static Work holding(Work at_end) {
    return [state = std::make_shared<Mortal>(std::move(at_end))] {};
  }

  static Sketch sale(Work at_end) {
    return std::move(Sketch{"sale"}.extend("Cart").override(total, holding(std::move(at_end))));
  }

  Sketch watched_sale() const {
    return sale([freed = freed] { freed->set(); });
  }

  [[nodiscard]] bool is_freed() const {
    free_retired();
    return freed->is_set();
  }

  std::shared_ptr<Event> freed = std::make_shared<Event>();
};

TEST_F(CapturedState, IsFreedAfterRemoveWithoutQuiesce) {
  runtime.apply(watched_sale());
  EXPECT_EQ(ask(gift), "sale-Cart shop-Cart");
  EXPECT_FALSE(is_freed());
  runtime.remove("sale");
  EXPECT_TRUE(eventually([&] { return freed->is_set(); }));
}

TEST_F(CapturedState, IsNotFreedUnderAScopeWhichIsNamed) {
  runtime.apply(watched_sale());
  free_retired();
  int reader_id = 0;
  PausedThread reader{[&](const Work& pause) {
    reader_id = gettid();
    const Scope scope{runtime};
    pause();
    EXPECT_EQ(ask(gift), "sale-Cart shop-Cart");
  }};
  runtime.replace(layer("sale", "new"));
  EXPECT_FALSE(Runtime::quiesce(10ms));
  EXPECT_FALSE(freed->is_set());
  const auto holders = concurrent::holders();
  ASSERT_EQ(holders.size(), 1U);
  EXPECT_EQ(holders[0].thread_id, reader_id);
  EXPECT_GT(holders[0].bytes, 0U);
  EXPECT_EQ(statistics().bytes_awaiting_free, holders[0].bytes);
  reader.finish();
  EXPECT_TRUE(is_freed());
}

TEST_F(CapturedState, IsNotFreedUnderAScopeWhoseViewHasMovedOn) {
  runtime.apply(watched_sale());
  const Scope scope{runtime};
  runtime.remove("sale");
  on_other_thread([] { EXPECT_FALSE(Runtime::quiesce(5ms)); });
  EXPECT_FALSE(freed->is_set());
  EXPECT_ERROR(Runtime::quiesce(1h), inside_scope, "quiesce");
}

TEST_F(CapturedState, LastsAsLongAsAnInstanceOfARemovedClass) {
  runtime.apply(watched_sale());
  runtime.commit(Change{}.remove("sale").remove("shop"));
  cart.reset();
  EXPECT_FALSE(is_freed());
  gift.reset();
  EXPECT_TRUE(is_freed());
}

TEST_F(CapturedState, OfAPatchThatWasNeverCommittedIsFreedWithIt) {
  EXPECT_TRUE(runtime.dry_run(Change{}.apply(watched_sale())).conflicts.empty());
  runtime.apply(layer("other"));
  EXPECT_TRUE(is_freed());
}

TEST_F(CapturedState, IsNeverDestroyedUnderTheCommitLock) {
  std::atomic<int> commits{0};
  const auto commit_elsewhere = [&] {
    on_other_thread([&] { runtime.apply(Sketch{std::to_string(++commits)}); });
  };
  runtime.apply(sale(commit_elsewhere));
  EXPECT_ERROR(runtime.apply(sale(commit_elsewhere)), duplicate_patch, "sale");
  EXPECT_ERROR(runtime.replace(sale(commit_elsewhere).override(tax)), nothing_to_override, "tax");
  runtime.replace(sale(commit_elsewhere));
  runtime.remove("sale");
  Shop{}.runtime.apply(sale(commit_elsewhere));
  free_retired();
  EXPECT_EQ(commits, 5);
}

TEST_F(CapturedState, DestructorCanCommitAndDropObjects) {
  runtime.apply(watched_sale());
  runtime.apply(Sketch{"holder"}.extend("Gift").override(
      total, [object = mortal([&] { runtime.remove("sale"); })] {}));
  runtime.remove("holder");
  EXPECT_TRUE(is_freed());
}

/// Something of everything: an append, an insertion, a replace, a new and a removed class.
Change broad_change() {
  return Change{}
      .replace(shop("new").class_method(tax))
      .remove("boxes")
      .apply(layer("under").below("sale").define("Crate", "Gift").override(total))
      .apply(Sketch{"bags"}.extend("Bag").method(tax));
}

struct BusyShop : Shop {
  BusyShop() {
    runtime.apply(layer("sale").define("Bag"));
    runtime.apply(Sketch{"boxes"}.define("Box", "Gift"));
  }

  void expect_unchanged() const {
    EXPECT_EQ(runtime.patches(), (Names{"shop", "sale", "boxes"}));
    EXPECT_EQ(ask(make("Box")), "sale-Cart shop-Cart");
    EXPECT_FALSE(runtime.find_class("Crate"));
    EXPECT_ERROR(ask(make("Bag"), tax), unknown_selector, "tax");
  }

  void expect_changed() const {
    EXPECT_EQ(runtime.patches(), (Names{"shop", "under", "sale", "bags"}));
    EXPECT_EQ(ask(make("Crate")), "under-Crate sale-Cart under-Cart new-Cart");
    EXPECT_FALSE(runtime.find_class("Box"));
    EXPECT_EQ(ask(make("Bag"), tax), "bags-Bag");
  }
};

TEST(OutOfMemory, InACommitChangesNothingAndLeaksNothing) {
  expect_no_leak_at_any_failure([](int index) {
    BusyShop busy;
    Change change = broad_change();
    const Version version = statistics().version;
    const bool failed = runs_out_of_memory(index, [&] { busy.runtime.commit(std::move(change)); });
    if (failed) {
      EXPECT_EQ(statistics().version, version);
      busy.expect_unchanged();
      busy.runtime.commit(broad_change());
    }
    busy.expect_changed();
    return failed;
  });
}

TEST(OutOfMemory, InACommitWithProtocolsChangesNothingAndLeaksNothing) {
  // A protocol gains one of its own, a live class adopts it, and another adopter is removed.
  const auto adoptions = [] {
    return Change{}
        .replace(Sketch{"audit", "new"}.protocol("Audited").adopt("Taxed").override(total))
        .apply(Sketch{"taxes"}.protocol("Taxed").method(tax).require(total))
        .apply(Sketch{"adoption"}.extend("Cart").adopt("Taxed").extend("Gift").adopt("Audited"))
        .remove("boxes");
  };
  expect_no_leak_at_any_failure([&](int index) {
    Shop base;
    base.runtime.apply(Sketch{"audit"}.protocol("Audited").override(total));
    base.runtime.apply(Sketch{"boxes"}.define("Box", "Gift").adopt("Audited"));
    const Ref<Cart> box = base.make("Box");
    Change change = adoptions();
    const Version version = statistics().version;
    const bool failed = runs_out_of_memory(index, [&] { base.runtime.commit(std::move(change)); });
    if (failed) {
      EXPECT_EQ(statistics().version, version);
      EXPECT_EQ(ask(base.make("Box")), "audit-Audited shop-Cart");
      EXPECT_EQ(ask(base.gift), "shop-Cart");
      EXPECT_FALSE(base.runtime.find_class("Taxed"));
      base.runtime.commit(adoptions());
    }
    EXPECT_EQ(ask(base.gift), "new-Audited shop-Cart");
    EXPECT_EQ(ask(base.cart, tax), "taxes-Taxed");
    EXPECT_EQ(ask(box), "audit-Audited shop-Cart");
    return failed;
  });
}

TEST(OutOfMemory, InACommitToAClassWithManyCategoriesChangesNothingAndLeaksNothing) {
  expect_no_leak_at_any_failure([](int index) {
    Shop base;
    for (const char* name : {"a", "b", "c", "d", "e"}) base.runtime.apply(layer(name));
    const auto reorder = [] {
      return Change{}.remove("b").apply(layer("f").below("d").method(tax)).apply(layer("g"));
    };
    Change change = reorder();
    const bool failed = runs_out_of_memory(index, [&] { base.runtime.commit(std::move(change)); });
    if (failed) {
      EXPECT_EQ(ask(base.gift), "e-Cart d-Cart c-Cart b-Cart a-Cart shop-Cart");
      EXPECT_ERROR(ask(base.gift, tax), unknown_selector, "tax");
      base.runtime.commit(reorder());
    }
    EXPECT_EQ(ask(base.gift), "g-Cart e-Cart d-Cart f-Cart c-Cart a-Cart shop-Cart");
    EXPECT_EQ(ask(base.gift, tax), "f-Cart");
    return failed;
  });
}

TEST(OutOfMemory, InACommitThatKeepsTheArrayOfListsChangesNothingAndLeaksNothing) {
  expect_no_leak_at_any_failure([](int index) {
    Shop base;
    Change layers;
    for (const char* name : {"a", "b", "c", "d", "e", "f", "g"}) layers.apply(layer(name));
    base.runtime.commit(std::move(layers));
    Change change = Change{}.remove("b").replace(layer("f", "new"));
    const bool failed = runs_out_of_memory(index, [&] { base.runtime.commit(std::move(change)); });
    base.runtime.remove("d");
    EXPECT_EQ(ask(base.gift), failed ? "g-Cart f-Cart e-Cart c-Cart b-Cart a-Cart shop-Cart"
                                     : "g-Cart new-Cart e-Cart c-Cart a-Cart shop-Cart");
    return failed;
  });
}

TEST(OutOfMemory, InADryRunOfARefusedChangeChangesNothing) {
  expect_no_leak_at_any_failure([](int index) {
    const BusyShop busy;
    const Change change = broad_change().apply(Sketch{"accident"}.extend("Gift").method(total));
    const bool failed =
        runs_out_of_memory(index, [&] { static_cast<void>(busy.runtime.dry_run(change)); });
    busy.expect_unchanged();
    return failed;
  });
}

TEST(OutOfMemory, WhileBuildingAPatchLeaksNothing) {
  expect_no_leak_at_any_failure([](int index) { return runs_out_of_memory(index, broad_change); });
}

TEST(OutOfMemory, InAFirstSendOrMakeCanBeTriedAgain) {
  for (const bool in_old_view : {false, true}) {
    expect_no_leak_at_any_failure([in_old_view](int index) {
      BusyShop busy;
      const Scope scope;
      if (in_old_view) on_other_thread([&] { busy.runtime.commit(broad_change()); });
      const bool failed = runs_out_of_memory(index, [&] { ask(busy.make("Box")); });
      EXPECT_EQ(ask(busy.make("Box")), "sale-Cart shop-Cart");
      return failed;
    });
  }
}

TEST(OutOfMemory, WhileACacheGrowsLosesNoAnswerAndLeaksNothing) {
  std::vector<Question> questions;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h", "i"})
    questions.emplace_back(name);
  for (const bool in_old_view : {false, true}) {
    expect_no_leak_at_any_failure([&](int index) {
      Shop base;
      Sketch lower{"l"};
      Sketch upper{"u"};
      lower.extend("Cart");
      upper.extend("Gift");
      for (const Question& question : questions) {
        lower.method(question);
        upper.override(question);
      }
      base.runtime.commit(Change{}.apply(lower).apply(upper));
      const Scope scope;
      if (in_old_view) on_other_thread([&] { base.runtime.remove("u"); });
      const auto ask_all = [&] {
        for (const Question& question : questions)
          EXPECT_EQ(ask(base.gift, question), "u-Gift l-Cart");
      };
      const bool failed = runs_out_of_memory(index, ask_all);
      ask_all();
      return failed;
    });
  }
}

TEST(OutOfMemory, WhileARuntimeIsDestroyedLeavesItsObjectsWorking) {
  // A runtime that cannot remove its patches keeps them, so this child skips the leak check.
  in_forked_child([] {
    bool failed = true;
    for (int index = 0; failed; ++index) {
      auto busy = std::make_unique<BusyShop>();
      const Ref<Cart> box = busy->make("Box");
      failed = with_failed_allocation(index, [&] { busy.reset(); });
      free_retired();
      ASSERT_EQ(ask(box), "sale-Cart shop-Cart");
    }
  });
}

/// `cycle` gets a new number each time. It runs a few times first, to fill what is kept for reuse.
void expect_return_to_baseline(const std::function<void(int)>& cycle) {
  long baseline = 0;
  long baseline_bytes = 0;
  for (int number = 0; number < 200; ++number) {
    cycle(number);
    const long blocks = live_blocks();
    if (number < 3) {
      baseline = blocks;
      baseline_bytes = live_bytes();
    }
    ASSERT_EQ(blocks, baseline) << "after cycle " << number;
  }
  EXPECT_LT(live_bytes(), baseline_bytes + 1024);  // The C library rounds sizes up unevenly.
}

TEST(Baseline, ReturnsAfterApplyReplaceAndRemove) {
  in_fresh_process([] {
    Shop base;
    expect_return_to_baseline([&](int number) {
      const std::string name = "patch" + std::to_string(number);
      base.runtime.apply(layer(name).below("shop").define("Box", "Gift").override(total));
      const Ref<Cart> box = base.make("Box");
      base.runtime.replace(layer(name, "new").define("Box", "Cart"));
      EXPECT_EQ(ask(box), "new-Cart shop-Cart");
      EXPECT_ERROR(base.runtime.apply(layer("bad" + name).define("Bag").override(tax)),
                   nothing_to_override, "tax");
      base.runtime.remove(name);
      EXPECT_EQ(ask(base.gift), "shop-Cart");
    });
  });
}

TEST(Baseline, ReturnsAfterARuntimeIsDestroyed) {
  in_fresh_process([] {
    expect_return_to_baseline([](int) {
      BusyShop busy;
      busy.runtime.commit(broad_change());
      busy.expect_changed();
    });
  });
}

TEST(Baseline, DryRunsAndRefusalsDoNotPileUp) {
  in_fresh_process([] {
    Shop base;
    expect_return_to_baseline([&](int) {
      EXPECT_TRUE(base.runtime.dry_run(Change{}.apply(layer("sale"))).conflicts.empty());
      EXPECT_ERROR(base.runtime.apply(layer("bad").override(tax)), nothing_to_override, "tax");
    });
  });
}

}  // namespace
}  // namespace graft::test
