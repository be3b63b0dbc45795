// Runs the programs of subject.cpp, and looks at what they print and how they end.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <string>

#include "tests/support/program.hpp"

namespace graft::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr int leaked = 23;
constexpr int aborted = -SIGABRT;

Ended run(const char* program, const char* setting = "GRAFT_CHECK_LEAKS=1") {
  const rlimit no_core_file{};  // The program inherits it.
  setrlimit(RLIMIT_CORE, &no_core_file);
  return Process{{"./leaks-subject", program}, SUBJECT_DIRECTORY, {setting}}.wait();
}

/// What `program` prints on standard error. Expects it to end with `status`.
std::string report_of(const char* program, int status) {
  const Ended outcome = run(program);
  EXPECT_EQ(outcome.status, status) << outcome.err;
  return outcome.err;
}

/// Matches `heading`, and `function` in the stack right under it.
auto has_stack(const std::string& heading, const std::string& function) {
  return ContainsRegex(heading + "\n(    [^\n]*\n)*    [^\n]*" + function);
}

class CorrectProgram : public testing::TestWithParam<const char*> {};

TEST_P(CorrectProgram, ReportsNothing) { EXPECT_EQ(report_of(GetParam(), 0), ""); }

INSTANTIATE_TEST_SUITE_P(Leaks, CorrectProgram,
                         testing::Values("tidy", "statics", "exit_with_live_runtime",
                                         "exit_inside_scope", "exit_with_busy_threads",
                                         "exit_with_parked_scope", "resident_plugin"),
                         [](const auto& each) { return std::string{each.param}; });

TEST(Leaks, BlockHasItsSizeAndAStackWithLocalFunctions) {
  const std::string report = report_of("lose_block", leaked);
  EXPECT_THAT(report, StartsWith("graft: 1 block leaked, 1234 bytes, 0 objects among them\n"));
  EXPECT_THAT(report, has_stack("1 x block, 1234 bytes, allocated at:",
                                "get_block[^\n]* at [^\n]*subject.cpp:[0-9]+"));
  EXPECT_THAT(report, ContainsRegex("\n    main at [^\n]*\ngraft: release"));
  EXPECT_THAT(report, Not(HasSubstr("checker")));
}

TEST(Leaks, ObjectHasItsClassAndTheLineThatMadeIt) {
  const Ended outcome = run("lose_object");
  EXPECT_EQ(outcome.status, leaked);
  ASSERT_THAT(outcome.out, StartsWith("line "));
  EXPECT_THAT(outcome.err,
              has_stack("1 x instance of \"Cart\", 40 bytes, allocated at:",
                        "inlined_helper[^\n]*\n    [^\n]*forget_cart[^\n]*subject.cpp:" +
                            outcome.out.substr(5)));
  EXPECT_THAT(outcome.err, HasSubstr("held by leaked objects"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("x block")));
}

TEST(Leaks, OverAlignedObjectWithAnOddNameAndAMember) {
  const std::string report = report_of("lose_wide_object", leaked);
  EXPECT_THAT(report, HasSubstr(R"(1 x instance of "Wide \"é\"", 512 bytes)"));
  EXPECT_THAT(report, Not(HasSubstr("x block")));
}

TEST(Leaks, ForgottenClassIsNamed) {
  EXPECT_THAT(report_of("lose_class", leaked), HasSubstr("1 x class \"Cart\""));
}

TEST(Leaks, CycleIsALeak) {
  EXPECT_THAT(report_of("lose_cycle", leaked), HasSubstr("2 objects among them"));
}

TEST(Leaks, LiveClassDoesNotExcuseACategoryThatItHasDropped) {
  EXPECT_THAT(report_of("lose_cycle_through_dropped_category", leaked),
              HasSubstr("instance of \"Heir\""));
  EXPECT_THAT(report_of("lose_cycle_through_moved_category", leaked),
              HasSubstr("instance of \"Heir\""));
}

TEST(Leaks, MethodThatHoldsAnInstanceOfItsOwnClassIsACycle) {
  EXPECT_THAT(report_of("lose_cycle_through_class", leaked), HasSubstr("1 x instance of \"Cart\""));
}

TEST(Leaks, LikeStacksShareAnEntryAndTheLargestComesFirst) {
  const std::string report = report_of("lose_many", leaked);
  EXPECT_THAT(report, StartsWith("graft: 30001 blocks leaked, 331234 bytes, 0 objects among them\n"
                                 "  30000 x block, 10 to 12 bytes each, 330000 in all,"));
  EXPECT_THAT(report, HasSubstr("1 x block, 1234 bytes"));
  EXPECT_LT(report.size(), 4000U);
}

TEST(Leaks, LiveRuntimeDoesNotHideAForgottenObject) {
  for (const char* program : {"lose_and_exit", "lose_among_busy_threads"}) {
    const std::string report = report_of(program, leaked);
    EXPECT_THAT(report, StartsWith("graft: 1 block leaked, 40 bytes, 1 object among them\n"));
    EXPECT_THAT(report, HasSubstr("forget_cart"));
  }
}

TEST(Leaks, EndOfAVectorDoesNotHideTheNextBlock) {
  EXPECT_THAT(report_of("lose_behind_a_full_vector", leaked),
              StartsWith("graft: 1 block leaked, 1234 bytes"));
}

TEST(Leaks, ProgramsOwnFailureIsKept) {
  EXPECT_THAT(report_of("lose_and_fail", 7), HasSubstr("1234 bytes"));
}

TEST(Leaks, BufferedOutputIsWritten) {
  const Ended outcome = run("lose_with_buffered_output");
  EXPECT_EQ(outcome.status, leaked);
  for (const char* line : {"stream\n", "file\n", "stdio\n"}) {
    EXPECT_THAT(outcome.out, HasSubstr(line));
  }
}

TEST(Leaks, ExitDoesNotWaitForALockedStream) {
  EXPECT_THAT(report_of("lose_while_input_is_locked", leaked), HasSubstr("1234 bytes"));
}

TEST(Leaks, UnmappedPluginsKeepTheirOwnNames) {
  const std::string report = report_of("lose_in_plugins", leaked);
  EXPECT_THAT(report, StartsWith("graft: 2 blocks leaked, 154 bytes"));
  EXPECT_THAT(report, ContainsRegex("lose_in_first[^\n]* at [^\n]*plugin.cpp:[0-9]+"));
  EXPECT_THAT(report, ContainsRegex("lose_in_bare[^\n]* .leaks-bare.[0-9a-f]{16}.so.0x"));
}

TEST(Leaks, MappedPluginHasNames) {
  const std::string report = report_of("lose_in_mapped_plugin", leaked);
  EXPECT_THAT(report, StartsWith("graft: 1 block leaked, 77 bytes"));
  EXPECT_THAT(report, ContainsRegex("lose_in_first[^\n]* at [^\n]*plugin.cpp:[0-9]+"));
}

TEST(Leaks, ForkedChildAnswersForItsOwnBlocks) {
  const Ended outcome = run("lose_in_child");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "child 0\nchild 23\n") << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("graft: 1 block leaked, 1234 bytes"));
}

TEST(Leaks, ForkedChildCanAllocateWhileTheParentIsBusy) {
  const Ended outcome = run("fork_while_ledger_is_busy");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::MatchesRegex("(child 0\n){10}"));
}

TEST(Leaks, HostsAllocatorServesAndGetsBlocksBackAfterTheQuarantine) {
  const Ended outcome = run("own_allocator");
  EXPECT_EQ(outcome.status, leaked);
  EXPECT_EQ(outcome.out, "1 0\n2 1\n");
  EXPECT_THAT(outcome.err, StartsWith("graft: 1 block leaked, 1234 bytes"));
}

TEST(Leaks, RequestListsWhatTheProgramHoldsSinceAMark) {
  const Ended outcome = run("on_request");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, StartsWith("served 0\nheld 1 1 40\never 2\n"));
  EXPECT_THAT(outcome.out,
              has_stack("instance of \"Cart\", 40 bytes, allocated at:", "on_request"));
}

TEST(Leaks, RequestInsideAScopeIsRefused) {
  EXPECT_THAT(run("refused_request").out, StartsWith("checking 1\nfind_leaks inside a scope"));
}

TEST(Leaks, RequestWithTheCheckerOffIsRefused) {
  for (const char* setting : {"OTHER=1", "GRAFT_CHECK_LEAKS=", "GRAFT_CHECK_LEAKS=0"}) {
    const Ended outcome = run("refused_request", setting);
    EXPECT_THAT(outcome.out, StartsWith("checking 0\nfind_leaks needs the checking allocator"));
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(Leaks, UnknownSettingIsPointedOut) {
  EXPECT_EQ(run("tidy", "GRAFT_CHECK_LEAKS=yes").err,
            "graft: GRAFT_CHECK_LEAKS is \"yes\", so leaks are not checked; set it to 1\n");
}

TEST(BadFree, DoubleAtTheEndOfTheQuarantineShowsThreeStacks) {
  const std::string report = report_of("double_free", aborted);
  EXPECT_THAT(report, StartsWith("graft: double free of block (40 bytes) at 0x"));
  EXPECT_THAT(report, has_stack("  at:", "free_again"));
  EXPECT_THAT(report, has_stack("first freed at:", "free_first"));
  EXPECT_THAT(report, has_stack("allocated at:", "get_block"));
}

TEST(BadFree, ForeignOrLongFreed) {
  for (const char* program : {"foreign_free", "double_free_after_quarantine"}) {
    const std::string report = report_of(program, aborted);
    EXPECT_THAT(report, StartsWith("graft: foreign free of 0x"));
    EXPECT_THAT(report, has_stack("  at:", "free_again"));
  }
}

TEST(BadFree, InsideABlock) {
  const std::string report = report_of("inner_free", aborted);
  EXPECT_THAT(report, HasSubstr("which is 8 bytes into block (40 bytes)"));
  EXPECT_THAT(report, has_stack("allocated at:", "get_block"));
}

TEST(BadFree, BehindTheCheckersBack) {
  EXPECT_THAT(report_of("free_behind_its_back", aborted), HasSubstr("was given out again"));
}

TEST(BadFree, DoubleReleaseNamesTheClass) {
  const Ended outcome = run("double_release");
  EXPECT_EQ(outcome.status, aborted);
  EXPECT_EQ(outcome.out, "released once\n");
  EXPECT_THAT(outcome.err, StartsWith("graft: double release of instance of \"Cart\" (40 bytes)"));
  EXPECT_THAT(outcome.err, has_stack("first freed at:", "double_release"));
  EXPECT_THAT(outcome.err, has_stack("allocated at:", "double_release"));
}

}  // namespace
}  // namespace graft::test
