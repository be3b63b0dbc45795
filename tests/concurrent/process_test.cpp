// The fork table, and the background thread of a forked child.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include <graft/concurrent.hpp>

#include "concurrent/process/fork.hpp"
#include "concurrent/process/thread_creation.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using concurrent::ForkStage;

std::string fork_trace;

template <char Letter>
void append_to_fork_trace() {
  fork_trace += Letter;
}

template <char Prepare, char Parent, char Child>
void trace_fork_stage(ForkStage stage) {
  concurrent::register_fork_handlers(
      stage,
      {append_to_fork_trace<Prepare>, append_to_fork_trace<Parent>, append_to_fork_trace<Child>});
}

/// Closes a guard over a deferred action, and returns the ID of the thread that runs the action.
pid_t get_reclaiming_thread() {
  std::atomic<pid_t> thread_id{0};
  {
    const concurrent::Guard guard;
    concurrent::defer([&] { thread_id = gettid(); });
  }
  EXPECT_TRUE(eventually([&] { return thread_id != 0; }));
  return thread_id;
}

void expect_background_reclamation() { EXPECT_NE(get_reclaiming_thread(), gettid()); }

long count_process_threads() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

TEST(ForkTable, RunsHandlersInStageOrderWhateverTheRegistrationOrder) {
  in_fresh_process([] {
    trace_fork_stage<'B', 'b', '2'>(ForkStage::objc_tables);
    trace_fork_stage<'C', 'c', '3'>(ForkStage::commit);
    trace_fork_stage<'A', 'a', '1'>(ForkStage::plugin_loader);
    in_forked_child([] { EXPECT_EQ(fork_trace, "ABC321"); });
    EXPECT_EQ(fork_trace, "ABCcba");
  });
}

TEST(ForkTable, SkipsAStageThatIsRegisteredAfterTheForkHasPassedIt) {
  in_fresh_process([] {
    const auto register_late = [] { trace_fork_stage<'A', 'a', '1'>(ForkStage::plugin_loader); };
    concurrent::register_fork_handlers(ForkStage::commit, {.prepare = register_late});
    in_forked_child([] { EXPECT_EQ(fork_trace, ""); });
    EXPECT_EQ(fork_trace, "");
  });
}

TEST(ForkedChild, HasABackgroundThreadIfTheForkPrecedesFirstUse) {
  in_fresh_process([] { in_forked_child(expect_background_reclamation); });
}

TEST(ForkedChild, HasABackgroundThreadAfterADoubleFork) {
  in_fresh_process([] { in_forked_child([] { in_forked_child(expect_background_reclamation); }); });
}

TEST(ForkedChild, HasABackgroundThreadAfterDaemon) {
  in_fresh_process([] {
    std::array<int, 2> result_pipe{};
    ASSERT_EQ(pipe(result_pipe.data()), 0);
    in_forked_child([&] {
      ASSERT_EQ(daemon(1, 1), 0);
      const bool is_background = get_reclaiming_thread() != gettid();
      ASSERT_EQ(write(result_pipe[1], &is_background, 1), 1);
    });
    close(result_pipe[1]);
    bool is_background = false;
    ASSERT_EQ(read(result_pipe[0], &is_background, 1), 1);
    EXPECT_TRUE(is_background);
  });
}

TEST(ForkedChild, OfAThreadedParentReclaimsOnItsOwnThreadOnlyUnderThreadSanitizer) {
#ifdef GRAFT_THREAD_SANITIZER
  static constexpr bool has_background_thread = false;
#else
  static constexpr bool has_background_thread = true;
#endif
  expect_background_reclamation();
  in_forked_child([] {
    EXPECT_EQ(concurrent::can_create_threads(), has_background_thread);
    EXPECT_EQ(get_reclaiming_thread() != gettid(), has_background_thread);
    in_forked_child([] { EXPECT_EQ(get_reclaiming_thread() != gettid(), has_background_thread); });
  });
}

TEST(ForkedChild, CreatesNoThreadUntilItHasWork) {
  expect_background_reclamation();
  free_retired();
  in_forked_child([] {
    {
      const concurrent::Guard guard;
    }
    EXPECT_EQ(count_process_threads(), 1);
  });
}

TEST(ForkedChild, ReclaimsTheInheritedBacklogOnceAGuardCloses) {
  std::atomic<pid_t> thread_id{0};
  std::optional<concurrent::Guard> guard{std::in_place};
  concurrent::defer([&] { thread_id = gettid(); });
  in_forked_child([&] {
    guard.reset();
    ASSERT_TRUE(eventually([&] { return thread_id != 0; }));
    EXPECT_EQ(thread_id != gettid(), concurrent::can_create_threads());
  });
  guard.reset();
  free_retired();
}

#ifndef GRAFT_THREAD_SANITIZER
// The forking thread returns, and the background thread must not keep the child alive.
TEST(ForkedChild, EndsWithItsLastThread) {
  constexpr int expected_status = 42;
  pid_t child = -1;
  on_other_thread([&] {
    child = fork();
    if (child != 0) return;
    alarm(100);
    expect_background_reclamation();
    std::atexit([] { _exit(expected_status); });
  });
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(testing::ExitedWithCode(expected_status)(status)) << "status " << status;
}
#endif

TEST(Quiesce, TimesOutWhileADeferredActionBlocks) {
  Event released;
  std::atomic<pid_t> thread_id{0};
  concurrent::defer([&] {
    thread_id = gettid();
    released.wait();
  });
  EXPECT_FALSE(concurrent::quiesce(std::chrono::milliseconds{20}));
  released.set();
  free_retired();
  EXPECT_NE(thread_id, gettid());
}

}  // namespace
}  // namespace graft::test
