// pthread_cancel during loads, and inside the code that a load or a commit runs.
#include <pthread.h>

#include "fixture.hpp"

namespace probe {
namespace {

using Cancellation = PluginTest;

void cancel_this_thread() {
  pthread_cancel(pthread_self());
  pthread_testcancel();
}

/// Runs `work` on a new thread, followed by a cancellation point. Returns whether the thread was
/// cancelled.
bool run_until_cancelled(Work work) {
  const auto run_work = [](void* argument) -> void* {
    (*static_cast<Work*>(argument))();
    pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  return pthread_create(&thread, nullptr, run_work, &work) == 0 &&
         pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED;
}

TEST_F(Cancellation, PendingRequestWaitsForALoadAndAnUnload) {
  const std::string file = write(unloadable());
  bool has_loaded = false;
  EXPECT_TRUE(run_until_cancelled([&] {
    pthread_cancel(pthread_self());
    has_loaded = graft::load(file).name() == "probe";
    for (int round = 0; round < 4; ++round) graft::concurrent::collect();
  }));
  EXPECT_TRUE(has_loaded);
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Cancellation, StaticInitialiserRunsToItsEnd) {
  const Bytes bytes = unloadable();
  const std::string file = write(bytes);
  script.on_initialise = cancel_this_thread;
  EXPECT_TRUE(run_until_cancelled([&] { runtime.apply(graft::load(file)); }));
  EXPECT_EQ(ask(reading), bytes.edition);
}

TEST_F(Cancellation, EntryPointIsUnwoundAndLeavesNothing) {
  const std::string file = write(unloadable());
  script.on_entry = [](graft::Patch& /*patch*/) { cancel_this_thread(); };
  EXPECT_TRUE(run_until_cancelled([&] { runtime.apply(graft::load(file)); }));
  EXPECT_EQ(ask(reading), 0);
  EXPECT_EQ(settled(), baseline);
}

TEST_F(Cancellation, EveryLoadHookOfACommitRuns) {
  int finished_count = 0;
  EXPECT_TRUE(run_until_cancelled([&] {
    graft::Patch patch{"hooks"};
    for (const char* name : {"First", "Second"}) {
      patch.define(name).on_load([&](graft::Class& /*self*/) {
        cancel_this_thread();
        ++finished_count;
      });
    }
    runtime.apply(std::move(patch));
  }));
  EXPECT_EQ(finished_count, 2);
}

TEST_F(Cancellation, InitializeHookIsUnwoundAndRunsAgain) {
  int run_count = 0;
  graft::Patch patch{"hooks"};
  patch.define("Lazy").on_initialize([&](graft::Class& /*self*/) {
    if (++run_count == 1) cancel_this_thread();
  });
  runtime.apply(std::move(patch));
  EXPECT_TRUE(run_until_cancelled([&] { runtime.make<graft::Object>("Lazy"); }));
  EXPECT_NE(runtime.make<graft::Object>("Lazy"), nullptr);
  EXPECT_EQ(run_count, 2);
}

}  // namespace
}  // namespace probe
