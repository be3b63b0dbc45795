// Loads that succeed, that fail in the plugin's own code, and that meet other work.
#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <thread>
#include <vector>

#include "fixture.hpp"
#include "tests/support/out_of_memory.hpp"

namespace probe {

struct Versioned : graft::Object {
  static constexpr int layout_version = 1;
};

namespace {

using enum graft::ErrorCode;
using namespace std::chrono_literals;
using testing::HasSubstr;

using Loading = PluginTest;

/// The same plugin under the name "other".
Bytes renamed(Bytes bytes) {
  bytes.text.replace(bytes.note() + 8, 5, "other");
  return bytes;
}

TEST_F(Loading, ChangesNothingUntilThePatchIsApplied) {
  const Bytes bytes = unloadable();
  graft::Patch patch = graft::load(std::filesystem::path{write(bytes)});
  EXPECT_EQ(patch.name(), "probe");
  EXPECT_EQ(settled(), baseline.with_copies(1));
  EXPECT_EQ(ask(reading), 0);
  runtime.apply(std::move(patch));
  EXPECT_EQ(ask(reading), bytes.edition);
}

TEST_F(Loading, EachBuildHasItsOwnInlineVariables) {
  runtime.apply(graft::load(write(built_by_hand())));
  const Bytes second = built_by_hand();
  runtime.replace(graft::load(write(second)));
  EXPECT_EQ(ask(reading), second.edition);
  baseline = baseline.with_copies(2);
}

TEST_F(Loading, OverwritingOrDeletingTheFileDoesNoHarm) {
  const long edition = apply_unloadable();
  Bytes junk = unloadable();
  junk.text.assign(junk.text.size(), '\xcc');
  const std::string file = write(junk);
  EXPECT_EQ(ask(edition_after, [] {}), edition);
  std::filesystem::resize_file(file, 0);
  EXPECT_EQ(ask(edition_after, [] {}), edition);
  std::filesystem::remove(file);
  EXPECT_EQ(ask(edition_after, [] {}), edition);
}

TEST_F(Loading, RewrittenPathGivesTheNewCode) {
  apply_unloadable();
  for (const Bytes& bytes : {built_by_hand(), built_by_hand(), unloadable(), unloadable()}) {
    runtime.replace(graft::load(write(bytes)));
    EXPECT_EQ(ask(reading), bytes.edition);
  }
}

TEST_F(Loading, SameBytesAreInitialisedOnceAndEnteredEachTime) {
  int initialised = 0;
  int entered = 0;
  script.on_initialise = [&] { ++initialised; };
  script.on_entry = [&](graft::Patch& /*patch*/) { ++entered; };
  const Bytes bytes = unloadable();
  runtime.apply(graft::load(write(bytes, "a.so")));
  runtime.replace(graft::load(write(bytes, "b.so")));
  EXPECT_EQ(initialised, 1);
  EXPECT_EQ(entered, 2);
  EXPECT_EQ(settled(), baseline.with_copies(1));
}

TEST_F(Loading, OtherStateTypeIsRefusedWithTheFilesName) {
  graft::Patch classes{"classes"};
  classes.define<Versioned>("Versioned");
  runtime.apply(std::move(classes));
  const std::pair<Misfit, std::string_view> cases[] = {
      {Misfit::name, "probe::Stranger"}, {Misfit::layout_version, "layout version 2"}};
  for (const auto& [misfit, cause] : cases) {
    script.misfit = misfit;
    expect_refusal(write(unloadable()), state_mismatch, {cause});
  }
}

TEST_F(Loading, EntryPointFailsHalfWay) {
  const std::string file = write(unloadable());
  script.fault = Fault::entry_point;
  expect_refusal(file, plugin_failed, {"its entry point threw", "Failure", "failure of edition"});
  script.fault = Fault::entry_point_with_enum;
  expect_refusal(file, plugin_failed, {"threw a value of type probe::Fault"});
}

TEST_F(Loading, EntryPointGivesAwayOrRenamesItsPatch) {
  const std::string file = write(unloadable());
  script.on_entry = [](graft::Patch& patch) { const graft::Patch taken = std::move(patch); };
  expect_refusal(file, plugin_failed, {"moved from"});
  script.on_entry = [](graft::Patch& patch) { patch = graft::Patch{"other"}; };
  expect_refusal(file, plugin_failed, {R"(built patch "other")"});
}

TEST_F(Loading, ThreadExitsInsideTheEntryPoint) {
  const std::string file = write(unloadable());
  script.on_entry = [](graft::Patch& /*patch*/) { pthread_exit(nullptr); };
  std::thread{[&] { runtime.apply(graft::load(file)); }}.join();
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Loading, StaticInitialiserThrows) {
  const Bytes bytes = unloadable();
  script.fault = Fault::initialiser;
  expect_refusal(write(bytes), plugin_failed, {"a static initialiser threw", "failure of edition"});
  script.fault = Fault::none;
  // On another thread, which would wait for ever if the C library's lock were still held.
  std::thread{[&] { runtime.apply(graft::load(write(bytes))); }}.join();
  EXPECT_EQ(ask(reading), bytes.edition);
}

TEST_F(Loading, HalfInitialisedCopyIsNeverEntered) {
  const std::string file = write(built_by_hand());
  script.fault = Fault::initialiser;
  baseline = baseline.with_copies(1);  // Its code has run, and it is not UNLOADABLE.
  expect_refusal(file, plugin_failed, {"a static initialiser threw"});
  script.fault = Fault::none;
  expect_refusal(file, plugin_failed, {"half-initialised", "failure of edition"});
}

TEST_F(Loading, EachFailedAllocationChangesAndLeaksNothing) {
  const Bytes old_bytes = unloadable();
  const Bytes new_bytes = unloadable();
  expect_no_leak_at_any_failure([&](int index) {
    std::filesystem::create_directory(directory);
    runtime.apply(graft::load(write(old_bytes)));
    const std::string new_file = write(new_bytes);
    const graft::Version version = graft::statistics().version;
    const bool failed = runs_out_of_memory(index, [&] { runtime.replace(graft::load(new_file)); });
    EXPECT_EQ(graft::statistics().version, failed ? version : version + 1);
    EXPECT_EQ(ask(reading), failed ? old_bytes.edition : new_bytes.edition);
    EXPECT_EQ(settled(), baseline.with_copies(1));
    runtime.remove("probe");
    EXPECT_EQ(settled(), baseline);
    std::filesystem::remove_all(directory);  // This process ends without the fixture's destructor.
    return failed;
  });
}

TEST_F(Loading, RunningOutOfDescriptorsIsAnError) {
  // UBSan needs a pipe when it first meets a polymorphic type, so it meets them all here.
  expect_refusal(directory / "none.so", unreadable_file, {});
  expect_refusal(write(unloadable().replace("probe_script", "probe_scrape")), incompatible_plugin,
                 {});

  const std::string file = write(unloadable());
  const int lowest_free = dup(STDERR_FILENO);
  close(lowest_free);
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit low{static_cast<rlim_t>(lowest_free), usual.rlim_max};
  std::exception_ptr thrown;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  try {
    runtime.apply(graft::load(file));
  } catch (...) {
    thrown = std::current_exception();
  }
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  ASSERT_TRUE(thrown);
  EXPECT_TRUE(throws([&] { std::rethrow_exception(thrown); }, unreadable_file,
                     {file, "Too many open files"}));
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Loading, SetUpCodeLoadsCommitsAndFreesWithoutDeadlock) {
  script.adds_errands = false;
  const Bytes inner = renamed(unloadable());
  const std::string inner_file = write(inner, "inner.so");
  bool is_nested = false;
  int runs = 0;
  const auto load_and_commit = [&] {
    if (std::exchange(is_nested, true)) return;
    runtime.apply(graft::load(inner_file));
    runtime.remove("other");
    const graft::Runtime passing;  // Its destructor waits for the reclaimer.
    ++runs;
  };
  script.on_initialise = load_and_commit;
  {
    const graft::Patch patch = graft::load(write(unloadable()));
  }
  EXPECT_EQ(settled(), baseline);

  is_nested = false;
  script.on_initialise = [] {};
  script.on_entry = [&](graft::Patch& /*patch*/) { std::thread{load_and_commit}.join(); };
  {
    const graft::Patch patch = graft::load(write(unloadable()));
  }
  EXPECT_EQ(settled(), baseline);

  script.on_entry = [](graft::Patch& /*patch*/) {};
  {
    const graft::Patch patch = graft::load(write(unloadable()));
    is_nested = false;
    script.on_finalise = load_and_commit;
  }
  settled();
  EXPECT_EQ(settled(), baseline);
  EXPECT_EQ(runs, 3);
}

TEST_F(Loading, StaticInitialiserLoadsItsOwnFile) {
  const std::string file = write(unloadable());
  script.on_initialise = [&] { runtime.apply(graft::load(file)); };
  expect_refusal(file, plugin_failed, {"its own static initialiser"});
}

TEST_F(Loading, SendsCommitsAndFreesDoNotWaitForALoad) {
  const long edition = apply_unloadable();
  PausedThread stalled{[&](const Work& pause) {
    script.on_initialise = pause;
    const graft::Patch patch = graft::load(write(unloadable()));
  }};
  ASSERT_TRUE(stalled.has_paused());
  EXPECT_EQ(ask(reading), edition);
  runtime.remove("probe");
  EXPECT_EQ(ask(reading), 0);
  EXPECT_TRUE(graft::concurrent::quiesce(1min));
  EXPECT_FALSE(graft::Runtime::quiesce(1ms));  // The unmap does have to wait.
  stalled.finish();
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Loading, ManyThreadsLoadAndReplaceUnderCalls) {
  const long first = apply_unloadable();
  std::vector<std::string> files;
  files.reserve(4);
  for (int index = 0; index < 4; ++index) {
    files.push_back(write(unloadable(), fmt::format("{}.so", index)));
  }
  const auto replace = [&](std::size_t start) {
    for (std::size_t round = start; round < start + 100; ++round) {
      runtime.replace(graft::load(files[round % files.size()]));
      if (round % 3 == 0) graft::concurrent::collect();
    }
  };
  const auto call = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      graft::Ref<Gauge> made;  // Outlives the scope.
      try {
        const graft::Scope scope;
        const long edition = graft::send(gauge, reading);
        ASSERT_TRUE(edition >= first && edition <= first + 4);
        ASSERT_EQ(graft::send(gauge, edition_after, [] {}), edition);
        made = graft::send(gauge, make_gauge);
        graft::send(gauge, run, Errand::throw_own_type);
      } catch (const std::exception& error) {
        std::this_thread::yield();
        ASSERT_THAT(error.what(), HasSubstr("failure of edition"));
      }
    }
  };
  {
    const std::jthread callers[] = {std::jthread{call}, std::jthread{call}};
    const std::jthread loaders[] = {std::jthread{replace, 0}, std::jthread{replace, 1},
                                    std::jthread{replace, 2}};
  }
  runtime.remove("probe");
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Loading, ChildOfAForkDuringLoadsCanLoadCommitAndUnmap) {
  apply_unloadable();
  const Bytes childs = unloadable();
  const std::string childs_file = write(childs, "child.so");
  const std::string busy_file = write(unloadable(), "busy.so");
  const BusyThread loader{[&] {
    {
      const graft::Patch patch = graft::load(busy_file);
    }
    graft::concurrent::collect();
  }};
  const auto is_listed = [](const std::string& file) {
    return std::ranges::contains(graft::loaded_plugins(), file, &graft::LoadedPlugin::file);
  };
  for (int round = 0; round < 10; ++round) {
    in_forked_child([&] {
      runtime.replace(graft::load(busy_file));
      runtime.replace(graft::load(childs_file));
      EXPECT_EQ(ask(reading), childs.edition);
      runtime.remove("probe");
      settled();
      EXPECT_FALSE(is_listed(childs_file));
      EXPECT_FALSE(is_listed(directory / "plugin.so"));
    });
  }
}

bool is_asleep(pid_t thread) {
  std::string status;
  std::getline(std::ifstream{fmt::format("/proc/self/task/{}/stat", thread)}, status);
  return status.contains(") S ");
}

// A static initialiser takes the other locks under the loader's. A fork that took one of them first
// would deadlock here.
TEST_F(Loading, ForkThatWaitsForAStaticInitialiserHoldsNoneOfItsLocks) {
  std::atomic<pid_t> forking{0};
  std::thread forker;
  bool hook_has_run = false;
  const auto counted = std::make_shared<int>();
  script.on_initialise = [&] {
    forker = std::thread{[&] {
      std::fflush(nullptr);
      forking = gettid();
      in_forked_child([&] { EXPECT_TRUE(hook_has_run); });
    }};
    EXPECT_TRUE(eventually([&] { return forking != 0 && is_asleep(forking); }));

    graft::Patch patch{"inner"};
    patch.define("Lazy").on_initialize([&](graft::Class&) { hook_has_run = true; });
    const auto state = patch.state<std::shared_ptr<int>>("state");
    runtime.apply(std::move(patch));
    {
      const graft::Scope scope;
      runtime.make<graft::Object>("Lazy");
      state.get(counted);
    }
    runtime.remove("inner");
    free_retired();
    EXPECT_EQ(counted.use_count(), 1);
  };
  apply_unloadable();
  forker.join();
}

TEST_F(Loading, StaticInitialiserForks) {
  const std::string inner_file = write(unloadable(), "inner.so");
  bool has_forked = false;
  script.on_initialise = [&] {
    if (std::exchange(has_forked, true)) return;
    in_forked_child([&] { EXPECT_EQ(graft::load(inner_file).name(), "probe"); });
  };
  apply_unloadable();
  EXPECT_TRUE(has_forked);
}

TEST_F(Loading, ExitWithPluginsLoadedIsClean) {
  const auto leave_plugins_behind = [&] {
    // Both are destroyed after the plugins' static variables.
    static graft::Runtime outlives_plugins;
    static std::exception_ptr kept;
    apply_unloadable();
    try {
      ask(run, Errand::throw_own_type);
    } catch (...) {
      kept = std::current_exception();
    }
    runtime.replace(graft::load(write(built_by_hand())));
    outlives_plugins.apply(host_patch());
    outlives_plugins.apply(graft::load(write(unloadable())));

    // This one's count has reached zero, and its unmap is still to come when `exit` starts.
    runtime.replace(graft::load(write(unloadable())));
    graft::Ref<Gauge> last_user = ask(make_gauge);
    runtime.remove("probe");
    settled();
    const PausedThread holder = thread_inside<graft::Scope>();
    last_user = {};
    std::filesystem::remove_all(directory);
  };
  in_fresh_process(leave_plugins_behind, "^$");
}

}  // namespace
}  // namespace probe
