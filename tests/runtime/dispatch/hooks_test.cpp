#include <array>
#include <atomic>
#include <latch>
#include <stdexcept>

#include "tests/runtime/fixture.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

const Selector<long()> ready{"ready"};

class Hooks : public testing::Test {
 public:
  /// A class whose `+ready` and `-ready` answer what its hook has stored.
  static void define(Patch& patch, std::string_view name, long& value, Work work) {
    patch.define<Cart>(name)
        .on_initialize([&value, work = std::move(work)](Class& /*self*/) {
          work();
          value = 42;
        })
        .method(ready, [&value](Cart& /*self*/) { return value; })
        .class_method(ready, [&value](Class& /*self*/) { return value; });
  }

  void apply_lazy(long& value, Work work) {
    Patch patch{"lazy"};
    define(patch, "Lazy", value, std::move(work));
    runtime.apply(std::move(patch));
  }

  long ask_ready(std::string_view name) const {
    const Scope scope;
    return send(runtime.find_class(name), ready);
  }

  auto note(std::string prefix) {
    return [this, prefix = std::move(prefix)](Class& self) {
      calls.push_back(prefix + std::string{self.name()});
    };
  }

  Names calls;
  Runtime runtime;
};

TEST_F(Hooks, LoadHooksRunOnceSuperclassFirstAndSeeTheirCommit) {
  Patch patch{"family"};
  patch.extend("C").on_load(note("category "));
  patch.define("A", "B").on_load(note(""));
  patch.define("B", "C").on_load(note(""));
  patch.define("C").on_load([this](Class& self) {
    EXPECT_EQ(runtime.find_class("C").get(), &self);
    calls.emplace_back("C");
    runtime.apply(Sketch{"nested"}.define("Other"));  // No lock is held.
  });
  Change change = Change{}.apply(std::move(patch));
  EXPECT_TRUE(runtime.dry_run(change).conflicts.empty());
  EXPECT_EQ(calls, Names{});
  runtime.commit(std::move(change));
  EXPECT_EQ(calls, (Names{"C", "category C", "B", "A"}));
  runtime.remove("nested");
  EXPECT_EQ(calls.size(), 4U);
}

TEST_F(Hooks, LoadHookThatThrowsLeavesThePatchAppliedAndIsCounted) {
  Patch patch{"family"};
  patch.define("Base").on_load([](Class& /*self*/) { throw std::runtime_error{"no database"}; });
  patch.define("Derived", "Base").on_load(note(""));
  const auto before = statistics().failed_load_hooks;
  testing::internal::CaptureStderr();
  runtime.apply(std::move(patch));
  const std::string warning = testing::internal::GetCapturedStderr();
  EXPECT_NE(warning.find(R"(class "Base" threw "no database")"), std::string::npos) << warning;
  EXPECT_EQ(statistics().failed_load_hooks, before + 1);
  EXPECT_EQ(calls, Names{"Derived"});
  EXPECT_EQ(runtime.patches(), Names{"family"});
}

TEST_F(Hooks, InitializationIsLazyOnceAndSuperclassFirst) {
  Patch patch{"family"};
  patch.define("Base").on_initialize(note("")).class_method(ready,
                                                            [](Class& /*self*/) { return 1L; });
  patch.define("Middle", "Base");
  patch.define("Leaf", "Middle").on_initialize(note(""));
  patch.define("Made", "Base").on_initialize(note(""));
  runtime.apply(std::move(patch));
  EXPECT_EQ(calls, Names{});
  ask_ready("Leaf");
  ask_ready("Base");
  ask_ready("Leaf");
  EXPECT_EQ(calls, (Names{"Base", "Leaf"}));
  runtime.make<Object>("Made");
  EXPECT_EQ(calls, (Names{"Base", "Leaf", "Made"}));
}

TEST_F(Hooks, RacingSendersAllWaitForTheOneHook) {
  long value = 0;
  std::atomic<int> runs{0};
  std::atomic<int> arrived{0};
  apply_lazy(value, [&] {
    ++runs;
    EXPECT_EQ(ask_ready("Lazy"), 0);  // Its own message goes through, and is not cached for others.
    EXPECT_TRUE(eventually([&] { return arrived == 4; }));
  });
  on_threads(4, [&](int /*thread*/) {
    ++arrived;
    EXPECT_EQ(ask_ready("Lazy"), 42);
  });
  EXPECT_EQ(runs, 1);
}

TEST_F(Hooks, HooksThatMessageEachOtherAcrossThreadsDoNotDeadlock) {
  const Names names{"A", "B", "C"};
  std::latch all_inside{3};
  std::atomic<int> unfinished_seen{0};
  std::array<long, 3> values{};
  Patch patch{"ring"};
  for (std::size_t index = 0; index < 3; ++index) {
    define(patch, names[index], values.at(index), [&, index] {
      all_inside.arrive_and_wait();
      if (ask_ready(names[(index + 1) % 3]) == 0) ++unfinished_seen;
    });
  }
  runtime.apply(std::move(patch));
  on_threads(
      3, [&](int thread) { EXPECT_EQ(ask_ready(names[static_cast<std::size_t>(thread)]), 42); });
  EXPECT_EQ(unfinished_seen, 1);  // Only the thread that would have closed the ring went ahead.
}

TEST_F(Hooks, HookThatThrowsIsTriedAgainByTheNextMessage) {
  long value = 0;
  int runs = 0;
  apply_lazy(value, [&] {
    ask_ready("Lazy");
    if (++runs < 3) throw std::runtime_error{"not yet"};
  });
  const Scope scope;
  EXPECT_THROW(ask_ready("Lazy"), std::runtime_error);
  EXPECT_THROW(runtime.make<Cart>("Lazy"), std::runtime_error);
  EXPECT_EQ(ask_ready("Lazy"), 42);
  EXPECT_EQ(ask_ready("Lazy"), 42);
  EXPECT_EQ(runs, 3);
}

TEST_F(Hooks, ReplacedClassRunsItsNewHookBeforeItsNewMethods) {
  long old_value = 0;
  long new_value = 0;
  apply_lazy(old_value, [] {});
  const auto object = runtime.make<Cart>("Lazy");
  Patch patch{"lazy"};
  define(patch, "Lazy", new_value, [] {});
  runtime.replace(std::move(patch));
  EXPECT_EQ(new_value, 0);
  const Scope scope;
  EXPECT_EQ(send(object, ready), 42);
}

TEST_F(Hooks, MakeRunsTheHookThatAReplacedSuperclassBrings) {
  const auto base = [this](const char* version) {
    Patch patch{"base"};
    patch.define<Cart>("Base").on_initialize(note(version));
    return patch;
  };
  runtime.apply(base("first "));
  runtime.apply(Sketch{"derived"}.define("Derived", "Base"));
  runtime.make<Cart>("Derived");
  runtime.replace(base("second "));
  runtime.make<Cart>("Derived");
  EXPECT_EQ(calls, (Names{"first Base", "second Base"}));
}

TEST_F(Hooks, MessageSeesWhatItsHookCommitted) {
  long value = 0;
  apply_lazy(value, [this] {
    Patch patch{"late"};
    patch.extend("Lazy").class_override(ready,
                                        [](auto next, Class& /*self*/) { return next() + 1; });
    runtime.apply(std::move(patch));
  });
  EXPECT_EQ(ask_ready("Lazy"), 43);
}

TEST_F(Hooks, ForkedChildRunsAHookThatAnotherThreadWasIn) {
  long value = 0;
  const Work* pause_once = nullptr;
  apply_lazy(value, [&] {
    if (const Work* pause = std::exchange(pause_once, nullptr)) (*pause)();
  });
  const PausedThread inside{[&](const Work& pause) {
    pause_once = &pause;
    ask_ready("Lazy");
  }};
  in_forked_child([&] { EXPECT_EQ(ask_ready("Lazy"), 42); });
}

TEST_F(Hooks, MisplacedAndRepeatedHooksAreRefused) {
  Patch patch{"wrong"};
  EXPECT_ERROR(patch.extend("Cart").on_initialize(note("")), invalid_argument, "on_initialize",
               "define");
  patch.define("Twice").on_load(note("")).on_load(note(""));
  EXPECT_ERROR(runtime.apply(std::move(patch)), duplicate_method, "hook", "Twice");
}

}  // namespace
}  // namespace graft::test
