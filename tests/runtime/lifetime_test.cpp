// The end of a runtime, the end of the process, and `fork`.
#include <chrono>
#include <iostream>
#include <memory>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

TEST(RuntimeEnd, ObjectsThatOutliveItKeepTheirMethods) {
  auto ending = std::make_unique<Shop>();
  ending->runtime.apply(layer("sale").class_method(tax));
  const Ref<Cart> survivor = ending->gift;
  ending.reset();
  free_retired();
  EXPECT_EQ(ask(survivor), "sale-Cart shop-Cart");
  EXPECT_EQ(ask(class_of(*survivor), tax), "sale+Cart");
  EXPECT_ERROR(make<Cart>(class_of(*survivor)), unknown_class, "Gift");
}

TEST(RuntimeEnd, FreesCapturedStateBeforeItReturns) {
  free_retired();
  const auto state = std::make_shared<int>();
  {
    Runtime runtime;
    runtime.apply(shop().override(total, [state] {}));
    EXPECT_EQ(ask(runtime.make<Cart>("Gift")), "shop-Gift shop-Cart");
  }
  EXPECT_EQ(state.use_count(), 1);
}

TEST(RuntimeEnd, DoesNotWaitForAMethodThatIsRunning) {
  auto ending = std::make_unique<Shop>();
  const PausedThread reader{[&](const Work& pause) {
    ending->runtime.apply(Sketch{"slow"}.extend("Cart").override(total, pause));
    EXPECT_EQ(ask(ending->make("Gift")), "slow-Cart shop-Cart");
  }};
  EXPECT_TRUE(reader.has_paused());
  ending.reset();
}

TEST(RuntimeEnd, MayComeInsideOneOfItsOwnMethods) {
  auto ending = std::make_unique<Shop>();
  ending->runtime.apply(Sketch{"last"}.extend("Cart").override(total, [&] { ending.reset(); }));
  EXPECT_EQ(ask(ending->make("Gift")), "last-Cart shop-Cart");
}

TEST(RuntimeEnd, ThreadsMakeAndDestroyTheirOwn) {
  on_threads(4, [](int) {
    for (int round = 0; round < 25; ++round) {
      const Ref<Cart> survivor = Shop{}.gift;
      EXPECT_EQ(ask(survivor), "shop-Cart");
    }
  });
}

TEST(Exit, StaticDestructorsCanUseObjectsAfterTheRuntimeHasGone) {
  in_fresh_process(
      [] {
        static Ref<Cart> survivor;
        static const Mortal last{[] {
          Shop late;
          late.runtime.apply(layer("late"));
          std::cerr << ask(survivor) << ", " << ask(late.cart);
          autorelease(late.mortal([] { std::cerr << ", drained"; }));
        }};
        static const Shop first;
        survivor = first.gift;
      },
      "shop-Cart, late-Cart shop-Cart, drained");
}

TEST(Exit, IsCleanWithThreadsStillSendingAndCommitting) {
  in_fresh_process([] {
    static auto* const lasting = new Shop;
    static const Shop destroyed;
    keep_running([object = destroyed.gift] { ask(object); });
    keep_running([] {
      const Scope scope;
      ask(*autorelease(lasting->make("Gift")));
    });
    keep_running([] {
      lasting->runtime.apply(layer("sale").define("Box", "Gift"));
      lasting->runtime.remove("sale");
    });
  });
}

TEST(Exit, IsCleanFromInsideAMethod) {
  in_fresh_process(
      [] {
        static Shop shop;
        shop.runtime.apply(Sketch{"quit"}.extend("Cart").override(total, [] {
          std::cerr << "leaving";
          std::exit(0);  // NOLINT(concurrency-mt-unsafe): it is under test.
        }));
        ADD_FAILURE() << ask(shop.cart);
      },
      "leaving");
}

class Fork : public ShopTest {
 public:
  void expect_child_to_send_commit_and_free() {
    in_forked_child([&] {
      const auto state = std::make_shared<int>();
      runtime.apply(Sketch{"child"}.define("Box", "Gift").method(tax).override(total, [state] {}));
      EXPECT_EQ(ask(make("Box"), tax), "child-Box");
      runtime.remove("child");
      free_retired();
      EXPECT_EQ(state.use_count(), 1);
    });
  }
};

TEST_F(Fork, ChildCanSendCommitAndFreeThoughAReaderWasInAScope) {
  const PausedThread reader = thread_inside<Scope>();
  expect_child_to_send_commit_and_free();
  EXPECT_EQ(runtime.patches(), Names{"shop"});
}

TEST_F(Fork, ChildCanSendCommitAndFreeThoughOthersWereBusy) {
  const BusyThread reader{[&] { ask(make("Gift")); }};
  const BusyThread committer{[&] {
    runtime.apply(layer("sale").define("Bag"));
    runtime.remove("sale");
    concurrent::collect();
  }};
  for (int round = 0; round < 20 && !HasFailure(); ++round) expect_child_to_send_commit_and_free();
}

// No call of a filler's can be paused at that point, so the child writes what one would have left:
// a claimed entry that owns a chain, whose frame still has what the allocator left there.
TEST_F(Fork, ChildFreesACacheWhoseFillerWasLostInTheMiddleOfAnEntry) {
  ask(cart);
  in_forked_child([&] {
    const detail::Cache* cache = detail::read_cache(class_of(*cart)).cache;
    detail::Entry& entry = *detail::address_in(cache, total.cache_key() ^ sizeof(detail::Entry));
    ASSERT_EQ(entry.key.exchange(detail::vacant_key - 1), detail::vacant_key);
    entry.owns_next = true;
    detail::frame_of(cache, entry).next = reinterpret_cast<const detail::Link*>(0xdddddddddddddddd);
    runtime.apply(layer("sale"));
    free_retired();
    EXPECT_EQ(ask(cart), "sale-Cart shop-Cart");
  });
}

TEST_F(Fork, ChildFreesOnCommitWithoutQuiesce) {
  const auto state = std::make_shared<int>();
  runtime.apply(Sketch{"sale"}.extend("Cart").override(total, [state] {}));
  in_forked_child([&] {
    runtime.remove("sale");
    EXPECT_TRUE(eventually([&] { return state.use_count() == 1; }));
  });
}

TEST_F(Fork, ChildGoesOnInTheScopeThatWasOpen) {
  const Scope scope{runtime};
  on_other_thread([&] { runtime.replace(shop("new")); });
  in_forked_child([&] {
    EXPECT_EQ(ask(gift), "shop-Cart");
    runtime.apply(layer("child"));
    EXPECT_EQ(ask(gift), "child-Cart new-Cart");
  });
}

}  // namespace
}  // namespace graft::test
