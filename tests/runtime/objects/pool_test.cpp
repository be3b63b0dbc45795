// Autorelease pools.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <memory>
#include <vector>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

class Pools : public ShopTest {
 public:
  void add(char mark) {
    autorelease(mortal([this, mark] { ended += mark; }));
  }

  void fill(std::size_t count) const {
    for (; count > 0; --count) autorelease(cart);
  }

  std::string ended;
};

TEST_F(Pools, NestAndDrainNewestFirst) {
  {
    const Scope scope{runtime};
    add('a');
    {
      const AutoreleasePool pool;
      add('b');
      {
        const Scope nested{runtime};
        add('c');
        add('d');
      }
      EXPECT_EQ(ended, "dc");
    }
    EXPECT_EQ(ended, "dcb");
    add('e');
  }
  EXPECT_EQ(ended, "dcbea");
}

TEST_F(Pools, HoldOneReferenceAndPassNilThrough) {
  const Ref<Mortal> kept = mortal([] {});
  {
    const AutoreleasePool pool;
    EXPECT_EQ(autorelease(kept), kept.get());
    EXPECT_EQ(autorelease(Ref<Cart>{}), nullptr);
    EXPECT_EQ(pool_usage().objects, 1U);
  }
  EXPECT_EQ(ask(kept), "mortal");
}

TEST_F(Pools, AreNotScopesButDrainInOne) {
  {
    const AutoreleasePool pool;
    EXPECT_ERROR(send(cart, total), no_scope, "total");
    autorelease(mortal([&] { ended = send(cart, total); }));
    runtime.replace(shop("new"));
    free_retired();
  }
  EXPECT_EQ(ended, "new-Cart");
}

TEST_F(Pools, ScopeDrainsInItsOwnView) {
  {
    const Scope scope{runtime};
    autorelease(mortal([&] { ended = send(cart, total); }));
    on_other_thread([&] { runtime.replace(shop("new")); });
  }
  EXPECT_EQ(ended, "shop-Cart");
}

TEST_F(Pools, ObjectAutoreleasedDuringADrainIsNotLostAtAnyDepth) {
  const AutoreleasePool outer;
  for (std::size_t depth = 0; depth < 1100; ++depth) {
    ended.clear();
    {
      const AutoreleasePool pool;
      autorelease(mortal([&] {
        add('a');
        autorelease(mortal([&] { add('b'); }));
        const AutoreleasePool inner;
        add('c');
      }));
    }
    ASSERT_EQ(ended, "cba") << "at depth " << depth;
    ASSERT_EQ(pool_usage().objects, depth);
    fill(1);
  }
}

TEST_F(Pools, DrainCanAddSeveralPages) {
  {
    const Scope scope{runtime};
    autorelease(mortal([&] {
      for (int count = 0; count < 2000; ++count) add('x');
    }));
  }
  EXPECT_EQ(ended.size(), 2000U);
  EXPECT_EQ(pool_usage().objects, 0U);
}

TEST_F(Pools, DestructorsAmongSurvivorsSeeOnlyWhatIsLeft) {
  constexpr std::size_t count = 1500;
  std::vector<std::size_t> expected;
  std::vector<std::size_t> seen;
  {
    const AutoreleasePool pool;
    for (std::size_t below = 0; below < count; ++below) {
      if (below % 7 != 0) {
        fill(1);
        continue;
      }
      expected.insert(expected.begin(), below);
      autorelease(mortal([&] { seen.push_back(pool_usage().objects); }));
    }
  }
  EXPECT_EQ(seen, expected);
  EXPECT_EQ(pool_usage().objects, 0U);
}

TEST_F(Pools, FreePoolDrainsAtThreadExit) {
  on_other_thread([&] {
    add('a');
    fill(1200);
    autorelease(mortal([&] { add('b'); }));
    {
      const Scope scope{runtime};
    }
    EXPECT_EQ(ended, "");
  });
  EXPECT_EQ(ended, "ba");
}

TEST_F(Pools, FreePoolTakesWhatLateThreadDestructorsAutorelease) {
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, [](void* test) { static_cast<Pools*>(test)->add('b'); }), 0);
  on_other_thread([&] {
    add('a');
    pthread_setspecific(key, static_cast<Pools*>(this));
  });
  pthread_key_delete(key);
  EXPECT_EQ(ended.size(), 2U);
}

// Objective-C's pools are such marks, and nothing else says that one is open.
TEST_F(Pools, BareMarkThatAThreadDestructorPopsKeepsItsObjectsUntilThen) {
  const auto pop = [](void* test) {
    static_cast<Pools*>(test)->ended += "popping ";
    detail::drain_pool(1);
    static_cast<Pools*>(test)->ended += " popped ";
  };
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, pop), 0);
  on_other_thread([&] {
    add('a');
    pthread_setspecific(key, static_cast<Pools*>(this));
    add('b');
  });
  pthread_key_delete(key);
  EXPECT_EQ(ended, "popping b popped a");
}

TEST_F(Pools, PoolThatAThreadNeverClosesIsDrained) {
  alignas(AutoreleasePool) std::array<std::byte, sizeof(AutoreleasePool)> never_closed{};
  on_other_thread([&] {
    new (never_closed.data()) AutoreleasePool;
    add('a');
  });
  EXPECT_EQ(ended, "a");
}

TEST_F(Pools, ScopeThatAThreadDestructorClosesKeepsItsObjectsUntilThen) {
  struct Open {
    Pools* test;
    Scope scope;
  };
  const auto close = [](void* open) {
    static_cast<Open*>(open)->test->ended += "closing ";
    delete static_cast<Open*>(open);
  };
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, close), 0);
  on_other_thread([&] {
    pthread_setspecific(key, new Open{this, {}});
    add('a');
  });
  pthread_key_delete(key);
  EXPECT_EQ(ended, "closing a");
}

TEST_F(Pools, ScopeThatAThreadNeverClosesIsDrainedUnderANewGuard) {
  alignas(Scope) std::array<std::byte, sizeof(Scope)> never_closed{};
  bool was_guarded = false;
  on_other_thread([&] {
    new (never_closed.data()) Scope;
    autorelease(mortal([&] { was_guarded = concurrent::is_guarded(); }));
  });
  EXPECT_TRUE(was_guarded);
}

TEST_F(Pools, FreePoolTakesWhatAForkedChildFreesAsTheDrainEnds) {
  constexpr int released = 42;
  const auto add_last = [&] { autorelease(mortal([] { _exit(released); })); };
  pid_t child = -1;
  on_other_thread([&] {
    child = fork();
    if (child == 0) autorelease(mortal([&] { concurrent::defer(add_last); }));
  });
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(testing::ExitedWithCode(released)(status)) << "status " << status;
}

TEST_F(Pools, FreePoolDrainsAtProcessExit) {
  in_fresh_process([&] { autorelease(mortal([&] { std::cerr << "at exit " << ask(cart); })); },
                   "at exit shop-Cart");
}

TEST_F(Pools, HighWaterIsVisible) {
  on_other_thread([&] {
    EXPECT_EQ(pool_usage().high_water, 0U);
    for (const std::size_t count : {3000U, 10U}) {
      const Scope scope{runtime};
      fill(count);
      EXPECT_EQ(pool_usage().objects, count);
      EXPECT_EQ(pool_usage().high_water, 3000U);
    }
    EXPECT_EQ(pool_usage().objects, 0U);
  });
  EXPECT_GE(statistics().pool_high_water_bytes, 3000 * sizeof(void*));
}

TEST_F(Pools, ThreadsReusePages) {
  on_other_thread([&] { fill(2000); });
  const std::size_t before = statistics().pool_high_water_bytes;
  for (int count = 0; count < 10; ++count) on_other_thread([&] { fill(2000); });
  EXPECT_EQ(statistics().pool_high_water_bytes, before);
}

TEST_F(Pools, AutoreleaseOutOfMemoryReleasesTheObject) {
  in_fresh_process([&] {
    Ref<Mortal> object = mortal([&] { ended += 'x'; });
    EXPECT_THROW(with_failed_allocation(0, [&] { autorelease(std::move(object)); }),
                 std::bad_alloc);
    EXPECT_EQ(ended, "x");
    EXPECT_EQ(pool_usage().objects, 0U);
  });
}

TEST_F(Pools, PoppedOnAnotherThreadStopTheProgram) {
  expect_abort(
      [&] {
        auto pool = std::make_unique<AutoreleasePool>();
        add('a');
        on_other_thread([&] { pool.reset(); });
      },
      "closed on the wrong thread");
}

}  // namespace
}  // namespace graft::test
