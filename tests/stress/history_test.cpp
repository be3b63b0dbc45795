// The history checker takes what is allowed, and each of its rules can fail.
#include "harness/history.hpp"

#include <gmock/gmock.h>

#include <limits>

namespace graft::stress {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Tick the_end = std::numeric_limits<Tick>::max();

/// Versions 10 and 11 overlap, and the higher returns first. The sums are 5, 12 and 8.
class StressHistory : public testing::Test {
 protected:
  StressHistory() {
    history.add({.began = 5, .returned = 6, .version = 13, .subject = 0, .amount = 1});
    history.add({.began = 1, .returned = 4, .version = 10, .subject = 0, .amount = 5});
    history.add({.began = 2, .returned = 3, .version = 11, .subject = 1, .amount = 7});
  }

  std::vector<std::string> breaches_of(const Read& read) {
    History copy = history;
    copy.add(1, read);
    return copy.check(the_end);
  }

  History history;
};

TEST_F(StressHistory, ReadMayOrMayNotSeeACommitThatIsUnderWay) {
  for (const Read& read :
       {Read{0, 0, 9, 0}, Read{2, 2, 9, 0}, Read{2, 2, 10, 5}, Read{2, 2, 11, 12},
        Read{5, 5, 12, 12}, Read{0, 6, 9, 0}, Read{6, 6, 13, 8}}) {
    EXPECT_THAT(breaches_of(read), IsEmpty());
  }
}

TEST_F(StressHistory, ViewWithoutACommitThatHadReturnedIsABreach) {
  EXPECT_THAT(breaches_of({6, 6, 11, 12}), ElementsAre(HasSubstr("commit of 13 had returned")));
  EXPECT_THAT(breaches_of({3, 3, 9, 0}), ElementsAre(HasSubstr("commit of 11 had returned")));
}

TEST_F(StressHistory, StaleOrEarlyAnswerIsABreach) {
  EXPECT_THAT(breaches_of({6, 6, 13, 12}), ElementsAre(HasSubstr("12 in version 13, which has 8")));
  EXPECT_THAT(breaches_of({2, 2, 10, 12}), ElementsAre(HasSubstr("12 in version 10, which has 5")));
}

TEST_F(StressHistory, OnlyAnotherThreadMayHaveAnOlderView) {
  history.add(1, {2, 2, 11, 12});
  history.add(2, {2, 2, 10, 5});
  history.add(1, {2, 2, 10, 5});
  EXPECT_THAT(history.check(the_end), ElementsAre("thread 1 went back from version 11 to 10"));
}

TEST_F(StressHistory, VersionThatIsTakenOrOutOfOrderIsABreach) {
  History twice = history;
  twice.add({.began = 4, .returned = 7, .version = 13});
  EXPECT_THAT(twice.check(the_end), ElementsAre(HasSubstr("version 13")));
  history.add({.began = 7, .returned = 8, .version = 12});
  EXPECT_THAT(history.check(the_end), ElementsAre(HasSubstr("out of order")));
}

TEST_F(StressHistory, ReadWaitsForACommitThatIsNotRecordedYet) {
  history.add(1, {2, 7, 14, 9});
  history.add(2, {2, 7, 10, 5});
  EXPECT_THAT(history.check(6), IsEmpty());
  EXPECT_EQ(history.checked_reads(), 0U);
  history.add({.began = 7, .returned = 8, .version = 14, .subject = 0, .amount = 2});
  EXPECT_THAT(history.check(8), IsEmpty());
  EXPECT_EQ(history.checked_reads(), 2U);
}

TEST_F(StressHistory, ForgottenCommitsStillCount) {
  EXPECT_THAT(history.check(6), IsEmpty());
  EXPECT_EQ(history.remembered(), 0U);
  EXPECT_THAT(breaches_of({6, 6, 13, 8}), IsEmpty());
  EXPECT_THAT(breaches_of({6, 6, 13, 1}), ElementsAre(HasSubstr("which has 8")));
  EXPECT_THAT(breaches_of({6, 6, 11, 12}), ElementsAre(HasSubstr("commit of 13 had returned")));
  history.add({.began = 7, .returned = 8, .version = 12});
  EXPECT_THAT(history.check(the_end), ElementsAre(HasSubstr("version 12")));
}

}  // namespace
}  // namespace graft::stress
