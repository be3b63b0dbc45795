// Formats, against the C library's, and the log.
#include <syslog.h>

#include <array>
#include <cerrno>
#include <cfenv>
#include <cmath>
#include <limits>
#include <mutex>
#include <random>
#include <sstream>
#include <thread>
#include <vector>

#include "tests/foundation/support.h"

namespace {

std::string printed(const char* format, va_list arguments) {
  char* bytes = nullptr;
  const int size = vasprintf(&bytes, format, arguments);
  if (size < 0) return "<failed>";
  const std::unique_ptr<char, decltype(&free)> owner{bytes, &free};
  return {bytes, static_cast<std::size_t>(size)};
}

std::mutex system_log_mutex;
std::vector<std::string> system_log;

}  // namespace

// It takes the place of the C library's, so no test writes to the machine's log.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void syslog(int /*priority*/, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const std::scoped_lock lock{system_log_mutex};
  system_log.push_back(printed(format, arguments));
  va_end(arguments);
  errno = EBADF;
}

namespace {

using Formats = FoundationTest;

/// With no attribute, so that the compiler lets any format through.
std::string formatted(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  NSString* string = [NSString stringWithFormat:@(format) arguments:arguments];
  va_end(arguments);
  return text(string);
}

std::string by_c_library(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string bytes = printed(format, arguments);
  va_end(arguments);
  return bytes;
}

#define EXPECT_AS_IN_C(...) EXPECT_EQ(formatted(__VA_ARGS__), by_c_library(__VA_ARGS__))

class RandomFormats : public FoundationTest {
 protected:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  }

  template <class Value>
  void check(const char* length, std::string_view conversions, Value value) {
    std::string format = "<%";
    for (const char flag : {'-', '0', '+', ' ', '#', '\''}) {
      if (random() % 5 == 0) format += flag;
    }
    const std::string rest = length + std::string{conversions[random() % conversions.size()]} + ">";
    if (random() % 4 == 0) {
      const int width = pick({-9, -1, 0, 7, 200});
      const int precision = pick({-5, -1, 0, 3, 17});
      EXPECT_AS_IN_C((format + "*.*" + rest).c_str(), width, precision, value) << format << rest;
    } else {
      format += pick({"", "", "1", "8", "30"});
      format += pick({"", "", "", ".", ".2", ".17", ".70"});
      EXPECT_AS_IN_C((format + rest).c_str(), value) << format << rest;
    }
  }

  std::mt19937_64 random{11};
};

TEST_F(RandomFormats, GiveWhatTheCLibraryGives) {
  using Limits = std::numeric_limits<double>;
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    const auto bits = static_cast<long>(random()) >> random() % 64;
    check(pick({"", "h", "hh"}), "diuoxX", pick({0, -1, INT_MIN, static_cast<int>(bits)}));
    check(pick({"l", "ll", "z", "j", "t"}), "diuoxX", pick({0L, LONG_MIN, bits}));
    const double real =
        pick({-0.0, 0.5, 2.5, 1e-5, 999999.5, Limits::max(), Limits::denorm_min(),
              -Limits::infinity(), Limits::quiet_NaN(), static_cast<double>(bits) / 1000});
    check(pick({"", "l"}), "fegfegFEGaA", real);
    check("L", "fegaG", static_cast<long double>(real) / 3);
    check("", "s", pick<const char*>({"", "word", "a longer string"}));
    check("", "c", pick({0, int{'x'}}));
    check("", "p", pick<const void*>({nullptr, this}));
  }
}

TEST_F(Formats, TakeArgumentsByPosition) {
  EXPECT_AS_IN_C("%3$s %1$d %2$.1f %1$x%%", 255, 2.25, "c");
  EXPECT_AS_IN_C("%2$*1$.*3$Lf|%4$-*1$s|", 9, 1.5L, 2, "x");
  EXPECT_EQ(formatted("%2$@ %1$@", @"one", @"two"), "two one");
}

TEST_F(Formats, FollowTheCLibraryInItsCorners) {
  EXPECT_AS_IN_C("%s|%.3s|%8s", nullptr, nullptr, nullptr);
  EXPECT_AS_IN_C("%6s|%.2s|%c%c", "é", "éé", 0xc3, 0xa9);
  const std::array<char, 2> unterminated{'a', 'b'};
  EXPECT_EQ(formatted("%.2s", unterminated.data()), "ab");
  EXPECT_EQ(formatted("%#b", 5), "0b101");
  errno = ENOENT;
  EXPECT_EQ(formatted("%m"), "No such file or directory");
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(formatted("%.1f", 0.11), "0.2");
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(formatted("%lc%C|%5ls|%.3S", L'é', U'😀', L"é", L"éé"), "é😀|   é|é");
  EXPECT_EQ(formatted("%s|%.1s", "a\xff", "é"), "a\uFFFD|\uFFFD");
}

TEST_F(Formats, DescribeObjects) {
  EXPECT_EQ(formatted("%@ %@ %@", @"%s", nil, [Mortal class]), "%s (nil) Mortal");
  EXPECT_EQ(formatted("%4@|%-4@|%.2@|%6@", @"é😀", @"é", @"😀😀😀", nil), "  é😀|é   |😀😀| (nil)");
  EXPECT_EQ(text([@"a" stringByAppendingFormat:@"%d", 1]), "a1");
  std::string wide;
  while (wide.size() < 2000) wide += "é";
  const std::string plain(2000, 'x');
  EXPECT_EQ(formatted("%@😀%2001@%d", @(wide.c_str()), @(plain.c_str()), 1),
            wide + "😀 " + plain + "1");
}

TEST_F(Formats, ThatAreUnsafeOrMalformedRaise) {
  int written = -1;
  const auto refusal = [&](const char* format, std::string_view phrase) {
    return raises([&] { formatted(format, &written, &written); }, NSInvalidArgumentException,
                  phrase);
  };
  EXPECT_TRUE(refusal("ab%n", "\"%n\": it writes to memory"));
  EXPECT_TRUE(refusal("%1$p%1$hhn", "writes to memory"));
  EXPECT_EQ(written, -1);
  EXPECT_TRUE(refusal("100%", "ends inside"));
  EXPECT_TRUE(refusal("%k", "no such conversion"));
  EXPECT_TRUE(refusal("%é", "no such conversion"));
  EXPECT_TRUE(refusal("%1$p %p", "number all"));
  EXPECT_TRUE(refusal("%p %1$p", "number all"));
  EXPECT_TRUE(refusal("%2$p", "skips argument 1"));
  EXPECT_TRUE(refusal("%1$p %1$f", "another type"));
  EXPECT_TRUE(refusal("%0$p", "from 1 to"));
  EXPECT_TRUE(refusal("%99999999999d", "too large"));
}

TEST_F(Formats, TakeAProgramsOwnConversions) {
  const GraftFormatter money = [](GraftFormatValue value, const GraftFormatSpecifier* how) -> id {
    return [NSString stringWithFormat:@"%s%lld.%02lld", how->isAlternate != NO ? "€" : "",
                                      value.integer / 100, value.integer % 100];
  };
  ASSERT_TRUE(GraftSetFormatter('M', GraftFormatTakesInteger, money));
  EXPECT_EQ(formatted("%M|%#7lM|%s", 1205, 99L, "end"), "12.05|  €0.99|end");
  EXPECT_EQ(formatted("%2$M %1$.0f", 3.0, 1), "0.01 3");
  for (const char taken : {'d', 'n', 'l', '5', '-', '%', ' ', '\n', '\xe9'})
    EXPECT_FALSE(GraftSetFormatter(taken, GraftFormatTakesInteger, money)) << taken;
  EXPECT_FALSE(GraftSetFormatter('M', GraftFormatTakesDouble, money));

  const GraftFormatter nothing = [](GraftFormatValue, const GraftFormatSpecifier*) -> id {
    return nil;
  };
  const std::jthread replacer{[&] { GraftSetFormatter('M', GraftFormatTakesInteger, nothing); }};
  for (std::string seen; seen != "(nil)!";) {
    @autoreleasepool {
      seen = formatted("%M%s", 1, "!");
    }
    ASSERT_TRUE(seen == "0.01!" || seen == "(nil)!") << seen;
  }
}

using Log = FoundationTest;

TEST_F(Log, WritesTheTextAsOneLineToBothPlaces) {
  system_log.clear();
  testing::internal::CaptureStderr();
  errno = EDOM;
  NSLog(@"%@\n", @"%n%s é\tone\ntwo\x1b\0");
  EXPECT_EQ(errno, EDOM);
  const std::string line = "%n%s é\tone\\ntwo\\x1b\\x00";
  EXPECT_EQ(testing::internal::GetCapturedStderr(), line + "\n");
  EXPECT_EQ(system_log, std::vector{line});
}

TEST_F(Log, KeepsLongLinesOfSeveralThreadsApart) {
  constexpr std::size_t length = 20'000;
  testing::internal::CaptureStderr();
  {
    std::vector<std::jthread> threads;
    for (const char letter : {'a', 'b', 'c', 'd'}) {
      threads.emplace_back([line = std::string(length, letter)] {
        for (int count = 0; count < 10; ++count) NSLog(@"%s", line.c_str());
      });
    }
  }
  std::istringstream all{testing::internal::GetCapturedStderr()};
  int lines = 0;
  for (std::string line; std::getline(all, line); ++lines)
    EXPECT_TRUE(line == std::string(length, line.front()));
  EXPECT_EQ(lines, 40);
}

}  // namespace
