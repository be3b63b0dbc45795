// Weak references.
#include <array>
#include <atomic>
#include <barrier>
#include <cstdint>
#include <new>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using Weaks = ShopTest;

TEST_F(Weaks, GiveTheObjectUntilItsLastRefGoes) {
  int ends = 0;
  Ref<Mortal> object = mortal([&] { ++ends; });
  const Weak<Mortal> weak = object;
  EXPECT_FALSE(weak.expired());
  Ref<Mortal> locked = weak.lock();
  EXPECT_EQ(locked, object);

  object.reset();
  EXPECT_EQ(ends, 0);
  EXPECT_EQ(ask(weak.lock()), "mortal");

  locked.reset();
  EXPECT_EQ(ends, 1);
  EXPECT_TRUE(weak.expired());
  EXPECT_FALSE(weak.lock());
}

TEST_F(Weaks, CopyMoveConvertAndReset) {
  Ref<GiftCart> object = runtime.make<GiftCart>("Gift");
  Weak<GiftCart> first = object;
  const Weak<Cart> base = first;
  Weak<Object> any = std::move(first);
  EXPECT_EQ(base.lock(), object);
  EXPECT_EQ(any.lock(), object);

  any = cart;
  EXPECT_EQ(any.lock(), cart);
  any.reset();
  EXPECT_FALSE(any.lock());

  object.reset();
  any = base;
  EXPECT_TRUE(any.expired());
  EXPECT_TRUE(Weak<Cart>{Ref<Cart>{}}.expired());
}

TEST_F(Weaks, BreakACycle) {
  struct Node : Cart {
    Weak<Node> parent;
    Ref<Node> child;
  };
  Ref<Node> root = runtime.make<Node>("Cart");
  root->child = runtime.make<Node>("Cart");
  root->child->parent = root;
  root->parent = root;
  const Weak<Node> leaf = root->child;
  EXPECT_EQ(leaf.lock()->parent.lock(), root);
  root.reset();
  EXPECT_TRUE(leaf.expired());
}

TEST_F(Weaks, StoredDuringTheDestructorAreNil) {
  for (const bool had_one : {false, true}) {
    Weak<Mortal> earlier;
    Weak<Mortal> stored = mortal([] {});
    Mortal* self = nullptr;
    Ref<Mortal> object = mortal([&] {
      const Ref<Mortal> temporary{self};
      EXPECT_FALSE(earlier.lock());
      EXPECT_FALSE(Weak<Mortal>{temporary}.lock());
      stored = Weak<Mortal>{self};
      EXPECT_FALSE(stored.lock());
    });
    self = object.get();
    if (had_one) earlier = object;
    object.reset();
    EXPECT_FALSE(stored.lock());
  }
}

TEST_F(Weaks, RefuseAnObjectThatGraftDidNotMake) {
  Cart local;
  EXPECT_ERROR(Weak<Cart>{&local}, foreign_object, "did not make");
}

TEST_F(Weaks, ToAClassLastUntilItIsFreedAndAnInstancesDoNotHoldIt) {
  runtime.apply(Sketch{"boxes"}.define("Box", "Cart"));
  const Weak<Class> box_class = runtime.find_class("Box");
  Ref<Cart> box = graft::make<Cart>(*box_class.lock());
  const Weak<Cart> weak_box = box;

  runtime.remove("boxes");
  free_retired();
  EXPECT_EQ(box_class.lock()->name(), "Box");

  box.reset();
  free_retired();
  EXPECT_FALSE(box_class.lock());
  EXPECT_FALSE(weak_box.lock());
}

TEST_F(Weaks, CostOneBlockForAnObjectThatHasThemAndLeaveNone) {
  struct alignas(128) Wide : Cart {};
  static_cast<void>(runtime.make<Wide>("Cart"));
  const long baseline = live_blocks();
  Ref<Wide> object = runtime.make<Wide>("Cart");
  EXPECT_EQ(live_blocks(), baseline + 1);
  {
    const std::array<Weak<Wide>, 2> weaks{object, object};
    EXPECT_EQ(live_blocks(), baseline + 2);
    object.reset();
  }
  EXPECT_EQ(live_blocks(), baseline);

  object = runtime.make<Wide>("Cart");
  EXPECT_TRUE(Weak<Wide>{object}.lock());
  object.reset();
  EXPECT_EQ(live_blocks(), baseline);
}

TEST_F(Weaks, OutOfMemoryLeavesTheObjectAsItWas) {
  EXPECT_TRUE(with_failed_allocation(0, [&] { EXPECT_THROW(Weak<Cart>{cart}, std::bad_alloc); }));
  EXPECT_EQ(Weak<Cart>{cart}.lock(), cart);
}

TEST_F(Weaks, ThreadThatIsFrozenWhileMakingTheFirstHoldsNobodyUp) {
  Weak<Cart> late;
  PausedThread frozen = frozen_at_allocation(0, [&] { late = cart; });
  ASSERT_TRUE(frozen.has_paused());
  const Weak<Cart> early = cart;
  EXPECT_EQ(early.lock(), cart);
  frozen.finish();
  EXPECT_EQ(late.lock(), cart);
  cart.reset();
  EXPECT_TRUE(early.expired());
  EXPECT_TRUE(late.expired());
}

TEST_F(Weaks, LockRacingWithTheSoleOwnersReleaseGivesALiveObjectOrNil) {
  constexpr int rounds = 2000;
  std::atomic<int> ends{0};
  Weak<Mortal> shared;
  std::barrier start{2};
  on_threads(2, [&](int thread) {
    for (int round = 0; round < rounds; ++round) {
      Ref<Mortal> owner;
      if (thread == 0) shared = owner = mortal([&] { ++ends; });
      start.arrive_and_wait();
      const Weak<Mortal> weak = shared;
      for (int attempt = 0; attempt < 64; ++attempt) {
        if (attempt == round % 64) owner.reset();
        if (const Ref<Mortal> locked = weak.lock()) {
          EXPECT_EQ(ends, round);
        }
      }
      start.arrive_and_wait();
      EXPECT_FALSE(weak.lock());
      EXPECT_EQ(ends, round + 1);
    }
  });
}

// Objects from the default allocator take a path of their own.
TEST(DefaultAllocator, ObjectsWithAndWithoutWeaksAreCountedAndFreed) {
  in_fresh_process_with(own_allocator_variable, "1", [] {
    struct alignas(128) Wide : Cart {};
    Shop shop;
    shop.runtime.apply(Sketch{"boxes"}.define("Box", "Cart"));
    const Weak<Class> box_class = shop.runtime.find_class("Box");
    std::vector<Ref<Cart>> boxes{shop.make("Box"), shop.make("Box"), shop.make("Box"),
                                 shop.runtime.make<Wide>("Box"), shop.runtime.make<Wide>("Box")};
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(boxes.back().get()) % alignof(Wide), 0U);
    const Weak<Cart> weak = boxes[2];
    shop.runtime.remove("boxes");
    EXPECT_ERROR(graft::make<Wide>(*box_class.lock()), unknown_class, "removed");
    for (; !boxes.empty(); boxes.pop_back()) {
      free_retired();
      EXPECT_EQ(ask(boxes.back()), "shop-Cart");
    }
    free_retired();
    EXPECT_TRUE(weak.expired());
    EXPECT_TRUE(box_class.expired());
  });
}

}  // namespace
}  // namespace graft::test
