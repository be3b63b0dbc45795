// Named state, for a patch and for each object.
#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <stdexcept>

#include "tests/runtime/fixture.hpp"
#include "tests/support/allocator.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

/// A counter that counts how many of its kind there are.
struct Tally {
  explicit Tally(Work ending = {}) : at_end(std::move(ending)) { ++alive; }
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() {
    if (at_end) at_end();
    --alive;
  }

  static inline std::atomic<int> alive{0};
  std::atomic<long> count{0};
  Work at_end;
};

/// A version of the patch "meter". Its `tax` counts, and answers "the patch's/the object's" count.
struct Meter {
  explicit Meter(std::string_view name = "meter") : patch(name) {
    if (name != "meter") return;
    patch.extend<Cart>("Cart").method(tax, [all = all, each = each](Cart& self) {
      const long sum = ++all.get().count;
      return std::to_string(sum) + '/' + std::to_string(++each.get(self).count);
    });
  }

  Patch patch;
  PatchState<Tally> all = patch.state<Tally>("all");
  ObjectState<Tally> each = patch.object_state<Tally>("each");
};

/// Runs `work` in a scope.
template <class Action>
auto scoped(Action work) {
  const Scope scope;
  return work();
}

class NamedState : public ShopTest {
 protected:
  NamedState() {
    free_retired();
    runtime.apply(std::move(meter.patch));
  }

  void remove_and_free() {
    runtime.remove("meter");
    free_retired();
  }

  Meter meter;
};

TEST_F(NamedState, IsMadeOnFirstUseForThePatchAndForEachObject) {
  const Scope scope;
  EXPECT_EQ(meter.all.find(), nullptr);
  EXPECT_EQ(meter.each.find(*cart), nullptr);
  EXPECT_EQ(ask(cart, tax), "1/1");
  EXPECT_EQ(ask(cart, tax), "2/2");
  EXPECT_EQ(ask(gift, tax), "3/1");
  EXPECT_EQ(meter.each.find(*cart), &meter.each.get(*cart));
  EXPECT_EQ(meter.each.get(class_of(*cart)).count, 0);
  EXPECT_EQ(Tally::alive, 4);
}

TEST_F(NamedState, OfAnotherPatchOrRuntimeIsApart) {
  Meter other{"other"};
  runtime.apply(std::move(other.patch));
  Shop elsewhere;
  elsewhere.runtime.apply(Meter{}.patch);
  EXPECT_EQ(ask(cart, tax), "1/1");
  EXPECT_EQ(ask(elsewhere.cart, tax), "1/1");
  const Scope scope;
  EXPECT_EQ(other.all.get().count, 0);
  EXPECT_EQ(other.each.get(*cart).count, 0);
}

TEST_F(NamedState, TakesArgumentsOnceAndMayBeOverAligned) {
  struct alignas(256) Wide {
    explicit Wide(std::unique_ptr<int> from) : value(*from) {}
    int value;
  };
  Patch patch{"wide"};
  const auto wide = patch.object_state<Wide>("wide");
  runtime.apply(std::move(patch));
  const Scope scope;
  EXPECT_EQ(wide.get(*cart, std::make_unique<int>(7)).value, 7);
  EXPECT_EQ(wide.get(*cart, std::make_unique<int>(8)).value, 7);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(wide.find(*cart)) % 256, 0U);
}

TEST_F(NamedState, ConstructorThatThrowsLeavesNoValue) {
  Patch patch{"text"};
  const auto text = patch.state<std::string>("text");
  runtime.apply(std::move(patch));
  const Scope scope;
  EXPECT_THROW(text.get(std::string{}, std::size_t{1}), std::out_of_range);
  EXPECT_EQ(text.find(), nullptr);
  EXPECT_EQ(text.get("second try"), "second try");
}

TEST_F(NamedState, MisuseGetsAClearError) {
  EXPECT_ERROR(meter.all.get(), no_scope, "state \"all\" of patch \"meter\"");
  EXPECT_ERROR(meter.each.find(*cart), no_scope, "\"each\"");
  const Scope scope;
  EXPECT_ERROR(meter.each.get(Cart{}), foreign_object, "did not make");
  Meter draft;
  EXPECT_ERROR(draft.all.get(), no_state, "\"all\"", "apply it first");
  EXPECT_ERROR(draft.patch.state<int>(""), invalid_argument, "state");
  EXPECT_ERROR(draft.patch.state<int>("all"), state_mismatch, "\"all\"", "Tally", "int");
  EXPECT_ERROR(draft.patch.state<Tally>("each"), state_mismatch, "for each object");
}

TEST_F(NamedState, DeclaredTwiceIsOne) {
  Meter twice{"twice"};
  const auto again = twice.patch.state<Tally>("all");
  runtime.apply(std::move(twice.patch));
  const Scope scope;
  EXPECT_EQ(&again.get(), &twice.all.get());
}

TEST_F(NamedState, RacingConstructorsHoldNobodyUpAndOneValueIsKept) {
  struct Slow : Tally {
    explicit Slow(const Work& meanwhile) { meanwhile(); }
  };
  Patch patch{"slow"};
  const auto all = patch.state<Slow>("all");
  const auto each = patch.object_state<Slow>("each");
  runtime.apply(std::move(patch));
  for (const bool per_object : {false, true}) {
    const auto count = [&](const Work& meanwhile) {
      const Scope scope;
      return ++(per_object ? each.get(*cart, meanwhile) : all.get(meanwhile)).count;
    };
    const int before = Tally::alive;
    PausedThread loser{[&](const Work& pause) { EXPECT_EQ(count(pause), 2); }};
    EXPECT_EQ(count([] {}), 1);
    loser.finish();
    EXPECT_EQ(Tally::alive, before + 1);
  }
}

TEST_F(NamedState, IsSharedByTheOldAndTheNewVersionWhileBothRun) {
  EXPECT_EQ(ask(cart, tax), "1/1");
  PausedThread old_view{[&](const Work& pause) {
    const Scope scope;
    pause();
    EXPECT_EQ(ask(cart, tax), "3/3");
    EXPECT_EQ(ask(gift, tax), "4/1");
  }};
  runtime.replace(Meter{}.patch);
  EXPECT_EQ(ask(cart, tax), "2/2");
  old_view.finish();
  free_retired();
  EXPECT_EQ(ask(gift, tax), "5/2");
}

TEST_F(NamedState, LosesNoCountWhileThreadsRaceToMakeItAndItIsReplaced) {
  constexpr int senders = 3;
  std::array<Ref<Cart>, 500> carts;
  for (Ref<Cart>& each : carts) each = make("Cart");
  {
    const BusyThread replacer{[&] { runtime.replace(Meter{}.patch); }};
    on_threads(senders, [&](int) {
      for (const Ref<Cart>& each : carts) ask(each, tax);
    });
  }
  const Scope scope;
  EXPECT_EQ(meter.all.get().count, senders * std::ssize(carts));
  for (const Ref<Cart>& each : carts) ASSERT_EQ(meter.each.get(*each).count, senders);
  EXPECT_EQ(Tally::alive, std::ssize(carts) + 1);
}

TEST_F(NamedState, ReplaceThatChangesItsTypeIsRefusedAndChangesNothing) {
  EXPECT_EQ(ask(cart, tax), "1/1");
  const detail::StateLayout same = detail::layout_of<Tally>();
  const auto replace_with = [&](detail::StateLayout layout, detail::StateKind kind = {}) {
    Patch patch{"meter"};
    detail::declare_state(patch.spec(), "all", kind, layout);  // As another build would.
    runtime.replace(std::move(patch));
  };
  const Version version = statistics().version;
  EXPECT_ERROR(replace_with({&typeid(Cart), same.size, same.alignment, 0}), state_mismatch,
               "patch \"meter\"", "state \"all\"", "Cart", "Tally");
  EXPECT_ERROR(replace_with({same.type, 4096, same.alignment, 0}), state_mismatch, "size 4096");
  EXPECT_ERROR(replace_with({same.type, same.size, 1, 0}), state_mismatch, "alignment 1,");
  EXPECT_ERROR(replace_with({same.type, same.size, same.alignment, 2}), state_mismatch,
               "layout version 2");
  EXPECT_ERROR(replace_with(same, detail::StateKind::per_object), state_mismatch, "for each object",
               "for the patch");
  EXPECT_EQ(statistics().version, version);
  free_retired();
  EXPECT_EQ(ask(cart, tax), "2/2");
}

TEST_F(NamedState, DryRunsAndRefusedCommitsBindNothing) {
  EXPECT_EQ(ask(cart, tax), "1/1");
  Meter next;
  Change change = Change{}.replace(std::move(next.patch));
  EXPECT_TRUE(runtime.dry_run(change).conflicts.empty());
  EXPECT_ERROR(scoped([&] { next.all.get(); }), no_state, "apply it first");

  change.apply(Sketch{"accident"}.extend("Gift").method(total));
  EXPECT_ERROR(runtime.commit(std::move(change)), accidental_override, "total");
  EXPECT_ERROR(scoped([&] { next.all.get(); }), no_state, "apply it first");
  free_retired();
  EXPECT_EQ(ask(cart, tax), "2/2");
}

TEST_F(NamedState, IsFreedAfterRemoveWithoutQuiesceThoughObjectsAndHandlesLiveOn) {
  ask(cart, tax);
  ask(gift, tax);
  runtime.remove("meter");
  EXPECT_TRUE(eventually([] { return Tally::alive == 0; }));
  const Scope scope;
  EXPECT_EQ(meter.all.find(), nullptr);
  EXPECT_EQ(meter.each.find(*cart), nullptr);
  EXPECT_ERROR(meter.each.get(*cart), no_state, "\"each\"", "removed");
}

TEST_F(NamedState, IsNotFreedUnderAScopeFromBeforeTheRemove) {
  PausedThread old_view{[&](const Work& pause) {
    const Scope scope;
    EXPECT_EQ(ask(cart, tax), "1/1");
    pause();
    EXPECT_EQ(ask(cart, tax), "2/2");
    EXPECT_EQ(ask(gift, tax), "3/1");
  }};
  runtime.remove("meter");
  concurrent::collect();
  old_view.finish();
  free_retired();
  EXPECT_EQ(Tally::alive, 0);
}

TEST_F(NamedState, ThatAReplaceNoLongerDeclaresIsFreed) {
  ask(cart, tax);
  Patch smaller{"meter"};
  smaller.state<Tally>("all");
  runtime.replace(std::move(smaller));
  free_retired();
  EXPECT_EQ(Tally::alive, 1);
  runtime.replace(Meter{}.patch);
  EXPECT_EQ(ask(cart, tax), "2/1");
}

TEST_F(NamedState, StartsFreshAfterARemoveAndAnApply) {
  ask(cart, tax);
  runtime.remove("meter");
  runtime.apply(Meter{}.patch);
  EXPECT_EQ(ask(cart, tax), "1/1");
  runtime.commit(Change{}.remove("meter").apply(Meter{}.patch));
  EXPECT_EQ(ask(cart, tax), "1/1");

  Patch retyped{"meter"};
  const auto all = retyped.state<int>("all");
  runtime.commit(Change{}.remove("meter").apply(std::move(retyped)));
  EXPECT_EQ(scoped([&] { return all.get(); }), 0);
}

TEST_F(NamedState, EndsWithItsObjectWhoseDestructorCanStillUseAndMakeIt) {
  for (const bool made_before : {false, true}) {
    Mortal* self = nullptr;
    Ref<Mortal> object =
        mortal([&] { EXPECT_EQ(meter.each.get(*self).count, made_before ? 1 : 0); });
    self = object.get();
    const Weak<Mortal> weak = made_before ? object : nullptr;
    if (made_before) scoped([&] { ++meter.each.get(*object).count; });
    object.reset();
    EXPECT_EQ(Tally::alive, 0);
  }
}

TEST_F(NamedState, ValueThatOwnsItsOwnObjectIsFreedWithThePatch) {
  const Weak<Cart> weak = cart;
  scoped([&] { meter.each.get(*cart, [owner = cart] {}); });
  cart.reset();
  EXPECT_FALSE(weak.expired());
  remove_and_free();
  EXPECT_TRUE(weak.expired());
}

TEST_F(NamedState, DestructorsRunInAScopeAndUnderNoLockAndThePatchsOwnComesLast) {
  Names ended;
  const auto ending = [&](const std::string& name) {
    return [&, name] {
      EXPECT_EQ(send(gift, total), "shop-Cart");
      runtime.apply(Patch{name});
      ended.push_back(name);
    };
  };
  scoped([&] {
    meter.all.get(ending("patch"));
    meter.each.get(*gift, ending("survivor"));
    meter.each.get(*cart, ending("mortal"));
  });
  cart.reset();
  remove_and_free();
  EXPECT_EQ(ended, (Names{"mortal", "survivor", "patch"}));
}

TEST_F(NamedState, ObjectThatIsDyingWhileThePatchIsRemovedEndsItsValueOnce) {
  scoped([&] { meter.all.get(); });
  // The thread stops in its value's destructor, in a scope that opened after the remove.
  PausedThread holder = thread_inside<Scope>();
  runtime.remove("meter");
  concurrent::collect();
  PausedThread dying{[&](const Work& pause) {
    const Scope scope;
    meter.each.get(*cart, pause);
    cart.reset();
  }};
  holder.finish();
  EXPECT_TRUE(eventually([&] { return scoped([&] { return meter.all.find() == nullptr; }); }));
  concurrent::collect();
  EXPECT_EQ(Tally::alive, 2);
  dying.finish();
  free_retired();
  EXPECT_EQ(Tally::alive, 0);
}

TEST_F(NamedState, ObjectsDieWhileThePatchComesAndGoes) {
  Meter lasting{"lasting"};
  runtime.apply(std::move(lasting.patch));
  for (int round = 0; round < 30; ++round) {
    std::array<Ref<Cart>, 200> carts;
    for (Ref<Cart>& each : carts) {
      each = make("Cart");
      const Scope scope;
      if (round % 2 == 0) lasting.each.get(*each);
      ask(each, tax);
      if (round % 3 == 0) lasting.each.get(*each);
    }
    const int before = Tally::alive;
    on_threads(2, [&](int thread) {
      if (thread == 0) {
        remove_and_free();
        return;
      }
      // Most rounds start when the sweep does.
      while (round % 5 != 0 && Tally::alive == before) std::this_thread::yield();
      for (Ref<Cart>& each : carts) each.reset();
    });
    free_retired();
    ASSERT_EQ(Tally::alive, 0);
    runtime.apply(Meter{}.patch);
  }
}

TEST_F(NamedState, MemoryIsFlatForALongLivedObjectAndForALongLivedPatch) {
  const auto cycle = [&] {
    ask(make("Cart"), tax);
    Meter brief{"brief"};
    runtime.apply(std::move(brief.patch));
    scoped([&] { brief.each.get(*cart); });
    runtime.remove("brief");
  };
  cycle();
  free_retired();
  cycle();
  const long baseline = live_blocks();
  for (int count = 0; count < 100; ++count) {
    cycle();
    ASSERT_EQ(live_blocks(), baseline);
  }
}

TEST_F(NamedState, OutOfMemoryChangesNothingAndLeaksNothing) {
  const auto attempt = [&](int index) {
    const Ref<Cart> object = make("Cart");
    const bool failed = with_failed_allocation(index, [&] {
      try {
        Meter brief{"brief"};
        runtime.apply(std::move(brief.patch));
        scoped([&] { brief.each.get(*object); });
      } catch (const std::bad_alloc&) {
        EXPECT_EQ(Tally::alive, 0);
      }
    });
    if (runtime.patches().back() == "brief") runtime.remove("brief");
    return failed;
  };
  attempt(1000);
  const long baseline = live_blocks();
  for (int index = 0; attempt(index); ++index) ASSERT_EQ(live_blocks(), baseline) << index;
}

TEST_F(NamedState, IsFreedInAForkedChild) {
  ask(cart, tax);
  in_forked_child([&] {
    EXPECT_EQ(ask(cart, tax), "2/2");
    remove_and_free();
    EXPECT_EQ(Tally::alive, 0);
  });
}

TEST_F(NamedState, KeepsThePluginThatMadeItMappedAndNoLonger) {
  const Question note{"note"};
  const auto is_mapped = [] {
    EXPECT_TRUE(Runtime::quiesce(std::chrono::seconds{60}));
    return !loaded_plugins().empty();
  };
  const auto replace_plugin = [&] {
    Patch own{"notes"};
    own.state<std::string>("of patch");
    const auto per_object = own.object_state<std::string>("per object");
    runtime.replace(std::move(own));
    return per_object;
  };

  runtime.apply(load(STATE_PLUGIN_FILE));
  EXPECT_EQ(ask(cart, note), "plugin");
  const auto per_object = replace_plugin();
  EXPECT_TRUE(is_mapped());
  EXPECT_EQ(scoped([&] { return per_object.get(*cart, "host"); }), "plugin");
  EXPECT_EQ(scoped([&] { return per_object.get(*gift, "host"); }), "host");
  const Weak<Cart> weak = cart;
  cart.reset();
  EXPECT_FALSE(is_mapped());

  runtime.replace(load(STATE_PLUGIN_FILE));
  EXPECT_EQ(ask(gift, note), "host");
  EXPECT_EQ(ask(class_of(*gift), Question{"class note"}), "plugin");
  replace_plugin();
  EXPECT_TRUE(is_mapped());
  runtime.remove("notes");
  EXPECT_FALSE(is_mapped());
}

}  // namespace
}  // namespace graft::test
