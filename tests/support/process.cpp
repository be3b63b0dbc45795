#include "tests/support/process.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>

namespace graft::test {
namespace {

constexpr unsigned child_seconds = 100;  // A child that hangs does not outlive its test.

// Google Test prints nothing in a death test's child.
int report_failures() {
  const auto& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int part = 0; part < result.total_part_count(); ++part) {
    std::cerr << result.GetTestPartResult(part);
  }
  return result.Failed() ? 1 : 0;
}

void expect_end(const Work& work, const std::function<bool(int)>& is_expected, const char* output) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        alarm(child_seconds);
        work();
        std::exit(report_failures());  // NOLINT(concurrency-mt-unsafe): it is under test.
      },
      is_expected, output);
}

}  // namespace

void in_fresh_process(const Work& work, const char* output) {
  expect_end(work, testing::ExitedWithCode(0), output);
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.
void in_fresh_process_with(const char* variable, const char* value, const Work& work,
                           const char* output) {
  const char* found = getenv(variable);
  const std::string before = found != nullptr ? found : "";
  setenv(variable, value, 1);
  in_fresh_process(work, output);
  if (found != nullptr) {
    setenv(variable, before.c_str(), 1);
  } else {
    unsetenv(variable);
  }
}
// NOLINTEND(concurrency-mt-unsafe)

void expect_abort(const Work& work, const char* message) {
  const auto without_core_file = [&] {
    const rlimit none{};
    setrlimit(RLIMIT_CORE, &none);
    work();
  };
  expect_end(without_core_file, testing::KilledBySignal(SIGABRT), message);
}

void in_forked_child(const Work& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(child_seconds);
    try {
      work();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0) << "the forked child failed";
}

void keep_running(Work work) {
  Event has_run;
  std::thread{[&has_run, work = std::move(work)] {
    work();
    has_run.set();
    for (;;) work();
  }}.detach();
  has_run.wait();
}

}  // namespace graft::test
