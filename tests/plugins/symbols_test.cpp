// Stock tools name a plugin's functions, files, lines and selectors, with no options.
#include <gmock/gmock.h>

#include <fstream>

#include <graft/graft.hpp>

#include "tests/support/program.hpp"
#include "tests/support/threads.hpp"

namespace graft::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Symbols : public testing::Test {
 protected:
  Symbols() { fs::copy_file(TRACED_FILE, directory / "traced.so"); }
  ~Symbols() override { fs::remove_all(directory); }

  [[nodiscard]] Ended run(Words arguments) const {
    const Words settings{"GRAFT_CACHE_DIR=" + directory.native(), "HOME=" + directory.native()};
    return Process{std::move(arguments), directory, settings}.wait();
  }

  [[nodiscard]] bool can_run(Words arguments) const {
    try {
      return run(std::move(arguments)).status == 0;
    } catch (const std::system_error&) {
      return false;
    }
  }

  const fs::path directory = scratch_directory();
};

// A sanitizer's shadow memory would be part of a core dump.
#ifndef SANITIZER
TEST_F(Symbols, GdbNamesFramesLiveAndInACoreDump) {
  if (!can_run({"gdb", "-batch", "-ex", "run", "/bin/true"}))
    GTEST_SKIP() << "gdb is not installed, or may not trace processes";
  const Ended live = run({"gdb", "-batch", "-ex", "run", "-ex", "backtrace", "-ex",
                          "generate-core-file core", "--args", TRACED_HOST, "crash", "traced.so"});
  fs::remove(directory / "traced.so");
  const Ended core = run({"gdb", "-batch", "-ex", "backtrace", TRACED_HOST, "core"});
  for (const Ended& ended : {live, core})
    EXPECT_THAT(ended.out, ContainsRegex("call_from_plugin[^\n]* at [^\n]*traced.cpp:7")) << ended;
  EXPECT_THAT(core.out, HasSubstr("-[Tracer callBackAgain:]")) << core;
}

TEST_F(Symbols, PerfNamesFunctionsAndMethods) {
  if (!can_run({"perf", "record", "-e", "cpu-clock", "/bin/true"}))
    GTEST_SKIP() << "perf is not installed, or kernel.perf_event_paranoid forbids it";
  ASSERT_TRUE(ends(run({"perf", "record", "-e", "cpu-clock", "-F", "500", "-g", TRACED_HOST, "spin",
                        "traced.so"}),
                   0));
  fs::remove(directory / "traced.so");
  EXPECT_TRUE(ends(run({"perf", "report", "--stdio"}), 0,
                   {"increment_in_plugin", "-[Tracer increment:times:]"}));
}

TEST_F(Symbols, StacktraceNamesFramesInADaemon) {
  ASSERT_TRUE(ends(run({TRACED_HOST, "stacktrace", "traced.so"}), 0));
  std::string trace;
  ASSERT_TRUE(eventually([&] {
    std::getline(std::ifstream{directory / "stacktrace"}, trace, '\0');
    return trace.ends_with("end\n");
  }));
  EXPECT_THAT(trace, ContainsRegex("call_from_plugin[^\n]* at [^\n]*traced.cpp:7"));
}
#endif

TEST_F(Symbols, ThreadSanitizerNamesThePluginThatIsMapped) {
#ifndef GRAFT_THREAD_SANITIZER
  GTEST_SKIP() << "this build has no ThreadSanitizer";
#endif
  write_file(directory / "earlier.so", contents_of(TRACED_FILE) + "another content");
  const Ended ended = run({TRACED_HOST, "race", "earlier.so", "traced.so"});
  EXPECT_THAT(ended.err, ContainsRegex("increment_in_plugin[^\n]*traced.cpp:13[^\n]*traced\\."));
  EXPECT_THAT(ended.err, HasSubstr("-[Tracer increment:times:]"));
}

}  // namespace
}  // namespace graft::test
