// When a plugin's static destructors and deferred actions run: in an unload, a fork and at exit.
#include "statics.hpp"

#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "concurrent/immortal.hpp"
#include "fixture.hpp"

namespace probe {
namespace {

using testing::ElementsAre;

class PluginStatics : public PluginTest {
 protected:
  void apply_with(Scenario scenario) {
    runtime.apply(graft::load(STATICS_FILE));
    ask(start_scenario, scenario, &handler);
  }

  void remove_and_expect_unmap() {
    runtime.remove("statics");
    EXPECT_EQ(settled(), baseline);
  }

  /// Leaves the plugin applied in a static runtime, which is older than the plugin's statics.
  static void apply_in_static_server(const char* file);

  std::vector<std::string> events;
  EventHandler handler = [this](std::string_view event) { events.emplace_back(event); };
};

struct StaticServer {
  [[nodiscard]] long read_gauge() const {
    const graft::Scope scope;
    return graft::send(gauge, reading);
  }

  void apply_plugin(graft::Patch host_patch, const char* file) {
    static graft::concurrent::Immortal<EventHandler> print_event;
    print_event.value = [](std::string_view event) {
      std::fputs((std::string{event} + ";").c_str(), stderr);
    };
    runtime.apply(std::move(host_patch));
    gauge = runtime.make<Gauge>("Gauge");
    runtime.apply(graft::load(file));
    EXPECT_EQ(read_gauge(), statics_reading);
    const graft::Scope scope;
    graft::send(gauge, start_scenario, Scenario::none, &print_event.value);
  }

  graft::Runtime runtime;
  graft::Ref<Gauge> gauge;
};

struct HostStatic {
  ~HostStatic() { std::fputs("host;", stderr); }
};

void PluginStatics::apply_in_static_server(const char* file) {
  struct ReadingServer : StaticServer {
    ~ReadingServer() { std::fputs(("read " + std::to_string(read_gauge()) + ";").c_str(), stderr); }
  };
  static const HostStatic host_static;
  static ReadingServer server;
  server.apply_plugin(host_patch(), file);
}

TEST_F(PluginStatics, AreDestroyedInReverseOrderByAnUnload) {
  apply_with(Scenario::none);
  EXPECT_EQ(ask(reading), statics_reading);
  remove_and_expect_unmap();
  EXPECT_THAT(events, ElementsAre("local", "global"));
}

TEST_F(PluginStatics, OutliveAChainOfDeferredActions) {
  {
    const graft::Scope blocks_reclamation;
    apply_with(Scenario::defer_chain);
    runtime.remove("statics");
  }
  EXPECT_EQ(settled(), baseline);
  EXPECT_THAT(events, ElementsAre("deferred", "late", "global"));
}

TEST_F(PluginStatics, OutliveARetirableThatRetiresItself) {
  {
    const graft::Scope blocks_reclamation;
    apply_with(Scenario::retire_chain);
    runtime.remove("statics");
  }
  EXPECT_EQ(settled(), baseline);
  EXPECT_THAT(events, ElementsAre("reclaimed", "global"));
}

TEST_F(PluginStatics, OutliveTheLogSinkThatThePluginSet) {
  apply_with(Scenario::set_log_sink);
  runtime.remove("statics");
  EXPECT_EQ(settled(), baseline.with_copies(1));
  graft::set_log_sink(nullptr);
  EXPECT_EQ(settled(), baseline);
  EXPECT_THAT(events, ElementsAre("sink", "global"));
}

TEST_F(PluginStatics, DestructorsDeferredActionRunsBeforeTheUnmap) {
  apply_with(Scenario::defer_in_destructor);
  remove_and_expect_unmap();
  EXPECT_THAT(events, ElementsAre("global", "deferred", "late"));
}

TEST_F(PluginStatics, FinalizerRunsOnceAndItsDeferredActionBeforeTheUnmap) {
  apply_with(Scenario::defer_in_finalizer);
  remove_and_expect_unmap();
  EXPECT_THAT(events, testing::UnorderedElementsAre("finalizer", "global", "deferred", "late"));
}

TEST_F(PluginStatics, DestructorsLogSinkIsReleasedBeforeTheUnmap) {
  apply_with(Scenario::replace_log_sink_in_destructor);
  remove_and_expect_unmap();
  EXPECT_THAT(events, ElementsAre("global", "sink"));
}

TEST_F(PluginStatics, QuiesceWaitsForWhatAnUnloadDefersOnALoadingThread) {
  apply_with(Scenario::defer_in_destructor);
  PausedThread loader{[&](const Work& pause) {
    script.on_initialise = pause;
    const graft::Patch patch = graft::load(write(unloadable()));
  }};
  runtime.remove("statics");
  free_retired();
  const std::jthread resumer{[&] { loader.finish(); }};
  EXPECT_TRUE(graft::Runtime::quiesce(std::chrono::minutes{1}));
  EXPECT_THAT(events, ElementsAre("global", "deferred", "late"));
}

TEST_F(PluginStatics, LoadAfterTheDestructorsMapsANewCopy) {
  // The reader opens its scope during the destructors, so it blocks what they defer.
  std::optional<PausedThread> reader;
  Event is_destroyed;
  handler = [&](std::string_view event) {
    if (event != "global") return;
    reader.emplace([](const Work& pause) {
      const graft::Scope scope;
      pause();
    });
    is_destroyed.set();
  };
  apply_with(Scenario::defer_in_destructor);
  runtime.remove("statics");
  is_destroyed.wait();
  runtime.apply(graft::load(STATICS_FILE));
  EXPECT_EQ(Footprint::now(), baseline.with_copies(2));
  reader.reset();
  EXPECT_EQ(settled(), baseline.with_copies(1));
  EXPECT_EQ(ask(reading), statics_reading);
  remove_and_expect_unmap();
}

TEST_F(PluginStatics, QuiesceTimesOutWhileADestructorBlocks) {
  Event is_released;
  handler = [&](std::string_view /*event*/) { is_released.wait(); };
  apply_with(Scenario::none);
  runtime.remove("statics");
  EXPECT_FALSE(graft::Runtime::quiesce(std::chrono::milliseconds{20}));
  is_released.set();
  EXPECT_EQ(settled(), baseline);
}

TEST_F(PluginStatics, OutliveTheHostsAtExitWhileApplied) {
  for (const char* file : {STATICS_FILE, STATICS_BY_HAND_FILE}) {
    const auto apply_plugin = [&] {
      std::filesystem::remove_all(directory);
      apply_in_static_server(file);
    };
    in_fresh_process(apply_plugin, "^read 42;host;local;global;$");
  }
}

TEST_F(PluginStatics, AreDestroyedBeforeTheHostsAtExitOnceRemoved) {
  const auto apply_and_remove = [&] {
    std::filesystem::remove_all(directory);
    static const HostStatic host_static;
    StaticServer{}.apply_plugin(host_patch(), STATICS_BY_HAND_FILE);
    settled();
  };
  in_fresh_process(apply_and_remove, "^local;global;host;$");
}

TEST_F(PluginStatics, AreNotDestroyedAtExitWhileAnotherThreadCanSend) {
  const auto leave_thread_sending = [&] {
    std::filesystem::remove_all(directory);
    static auto* const server = new StaticServer;
    server->apply_plugin(host_patch(), STATICS_FILE);
    keep_running([] {
      if (server->read_gauge() != statics_reading) std::abort();
    });
  };
  in_fresh_process(leave_thread_sending, "^$");
}

TEST_F(PluginStatics, LibraryConstructorForksWhileAnotherThreadRunsAStaticInitialiser) {
  in_fresh_process([&] {
#ifdef CONTROL_LIBRARY_FILE
    ASSERT_NE(dlopen(CONTROL_LIBRARY_FILE, RTLD_NOW), nullptr);  // For its fork handlers.
#endif
    const std::string file = write(unloadable());
    const pid_t main_thread = gettid();
    bool has_forked = false;
    const auto fork_child = [&] {
      in_forked_child([&] { EXPECT_EQ(ask(reading), 0); });
      has_forked = true;
    };
    const PausedThread loader{[&](const Work& pause) {
      script.on_initialise = [&] { (gettid() == main_thread ? Work{fork_child} : pause)(); };
      const graft::Patch patch = graft::load(file);
    }};
    EXPECT_NE(dlopen(PROBE_BY_HAND_FILE, RTLD_NOW), nullptr);
    EXPECT_TRUE(has_forked);
    std::filesystem::remove_all(directory);
  });
}

}  // namespace
}  // namespace probe
