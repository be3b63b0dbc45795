// State types, making objects, references and destructors.
#include <cstdint>
#include <stdexcept>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

struct Stranger : Object {
  long cents = 0;
};

using StateTypes = ShopTest;

TEST_F(StateTypes, OverAlignedOnesWork) {
  struct alignas(256) Wide : Cart {};
  std::vector<Ref<Wide>> objects;
  for (int count = 0; count < 8; ++count) {
    objects.push_back(runtime.make<Wide>("Cart"));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(objects.back().get()) % 256, 0U);
    EXPECT_EQ(ask(objects.back()), "shop-Cart");
  }
}

TEST_F(StateTypes, MakeRefusesOneThatDoesNotFitTheClass) {
  EXPECT_ERROR(runtime.make<Stranger>("Cart"), state_mismatch, "\"Cart\"", "Stranger");
  EXPECT_ERROR(runtime.make<Object>("Cart"), state_mismatch, "\"Cart\"", "graft::Object");
  EXPECT_EQ(ask(runtime.make<GiftCart>("Cart")), "shop-Cart");
}

TEST_F(StateTypes, SubclassMustDeriveFromItsSuperclasses) {
  Patch patch{"misfit"};
  patch.define<Stranger>("Box", "Gift");
  EXPECT_ERROR(runtime.apply(std::move(patch)), state_mismatch, "misfit", "Box", "Gift",
               "Stranger");
}

TEST_F(StateTypes, CategoryCannotExpectMoreThanTheClassHas) {
  Patch derived{"misfit"};
  derived.extend<GiftCart>("Cart");
  EXPECT_ERROR(runtime.apply(std::move(derived)), state_mismatch, "misfit", "GiftCart");
  Patch unrelated{"misfit"};
  unrelated.extend<Cart>("Cart");
  unrelated.extend<Stranger>("Cart");
  EXPECT_ERROR(runtime.apply(std::move(unrelated)), state_mismatch, "misfit", "Stranger");
}

TEST_F(StateTypes, ObjectMustComeFirst) {
  struct Tag {
    long tag = 0;
  };
  struct Late : Tag, Cart {};
  struct Early : Cart, Tag {};
  EXPECT_ERROR(Patch{"p"}.define<Late>("Late"), state_mismatch, "Late", "first base");
  EXPECT_ERROR(runtime.make<Late>("Cart"), state_mismatch, "Late");
  EXPECT_EQ(ask(runtime.make<Early>("Cart")), "shop-Cart");
}

using Make = ShopTest;

TEST_F(Make, FillsAnAggregatesMembersInOrder) {
  struct Line : Object {
    std::unique_ptr<int> count;
    std::string item;
  };
  Patch patch{"lines"};
  patch.define<Line>("Line");
  runtime.apply(std::move(patch));
  const auto line = runtime.make<Line>("Line", std::make_unique<int>(3), "tea");
  EXPECT_EQ(*line->count, 3);
  EXPECT_EQ(line->item, "tea");
}

TEST_F(Make, ConstructorRunsInAScopeAndCannotSendToItsOwnObject) {
  struct Eager : Cart {
    explicit Eager(Cart& other) {
      EXPECT_EQ(send(other, total), "shop-Cart");
      EXPECT_ERROR(send(this, total), foreign_object, "constructed");
    }
  };
  EXPECT_EQ(ask(runtime.make<Eager>("Cart", *gift)), "shop-Cart");
}

TEST_F(Make, ConstructorThatThrowsLeavesNoInstance) {
  struct Failing : Cart {
    Failing() { throw std::length_error{"no"}; }
  };
  runtime.apply(Sketch{"boxes"}.define("Box"));
  EXPECT_TRUE(make("Box"));
  const long before = live_blocks();
  EXPECT_THROW(runtime.make<Failing>("Box"), std::length_error);
  EXPECT_EQ(live_blocks(), before);
  Patch retyped{"boxes"};
  retyped.define<Stranger>("Box");
  EXPECT_NO_THROW(runtime.replace(std::move(retyped)));
}

using Refs = ShopTest;

TEST_F(Refs, LastOneDestroysTheObjectAsItsOwnType) {
  int ends = 0;
  Ref<Mortal> first = mortal([&] { ++ends; });
  Ref<Object> base = first;
  Ref<Mortal> from_pointer{first.get()};
  EXPECT_TRUE(base == first);
  first.reset();
  EXPECT_TRUE(first == nullptr);
  from_pointer = nullptr;
  const Ref<Object>& same = base;
  base = same;
  Ref<Object> moved = std::move(base);
  EXPECT_EQ(ends, 0);
  moved = cart;
  EXPECT_EQ(ends, 1);
}

TEST_F(Refs, StateMayHoldOneToItsOwnType) {
  struct Link : Cart {
    Ref<Link> next;
    Ref<Mortal> load;
  };
  int ends = 0;
  Ref<Link> head;
  for (int count = 0; count < 3; ++count) {
    head = runtime.make<Link>("Cart", head, mortal([&] { ++ends; }));
  }
  head = head->next;
  EXPECT_EQ(ends, 1);
  head.reset();
  EXPECT_EQ(ends, 3);
}

TEST_F(Refs, DroppedOnManyThreadsDestroyOnceAfterEveryOwnersWrites) {
  for (int round = 0; round < 20; ++round) {
    std::vector<int> written(4);
    int ends = 0;
    std::vector<Ref<Mortal>> owners(4, mortal([&] {
                                      EXPECT_EQ(written, std::vector<int>(4, 1));
                                      ++ends;
                                    }));
    on_threads(4, [&](int thread) {
      const auto index = static_cast<std::size_t>(thread);
      for (int copy = 0; copy < 100; ++copy) owners[index] = Ref{owners[index].get()};
      written[index] = 1;
      owners[index].reset();
    });
    ASSERT_EQ(ends, 1);
  }
}

using Destructors = ShopTest;

TEST_F(Destructors, GetAScopeAndCanSendToTheirOwnObject) {
  Names answers;
  Mortal* self = nullptr;
  Ref<Mortal> object = mortal([&] { answers = {send(cart, total), send(Ref{self}, total)}; });
  self = object.get();
  on_other_thread([&] { object.reset(); });
  EXPECT_EQ(answers, (Names{"shop-Cart", "mortal"}));
}

// A count's slots are folded once the guards have closed, so a later write to one would be lost.
TEST_F(Destructors, LeftWithNoScopeByALackOfMemoryDoNotCountInTheThreadsSlot) {
  in_fresh_process([&] {
    // Objects then take the default allocator's path, and a thread's record can still fail.
    concurrent::detail::settled_allocator = &concurrent::system_allocator();
    Ref<Mortal> object = mortal([] {
      EXPECT_FALSE(concurrent::is_guarded());
      concurrent::register_thread();
    });
    on_other_thread([&] {
      EXPECT_TRUE(with_failed_allocation(0, [&] { object.reset(); }));
      EXPECT_EQ(concurrent::detail::this_thread.first_count_page, nullptr);
    });
  });
}

TEST_F(Destructors, CanAutorelease) {
  bool inner_ended = false;
  mortal([&] { autorelease(mortal([&] { inner_ended = true; })); }).reset();
  EXPECT_TRUE(inner_ended);
}

TEST_F(Destructors, CanCommit) {
  mortal([&] { runtime.apply(layer("farewell")); }).reset();
  EXPECT_EQ(ask(cart), "farewell-Cart shop-Cart");
}

TEST_F(Destructors, OfTheLastInstanceOfARemovedClassCanStillSendToIt) {
  Mortal* self = nullptr;
  std::string answer;
  Ref<Mortal> last = Shop{}.mortal([&] {
    on_other_thread(concurrent::collect);
    answer = send(self, total);
  });
  self = last.get();
  free_retired();
  last.reset();
  EXPECT_EQ(answer, "mortal");
}

TEST_F(Destructors, ThatKeepTheirOwnObjectStopTheProgram) {
  expect_abort(
      [&] {
        Mortal* self = nullptr;
        Ref<Mortal> kept;
        const Ref<Mortal> object = mortal([&] { kept = Ref{self}; });
        self = object.get();
      },
      "kept or autoreleased a Ref to its own object");
}

}  // namespace
}  // namespace graft::test
