// NSString, in each of its representations.
#include <algorithm>
#include <array>
#include <barrier>
#include <clocale>
#include <cmath>
#include <random>
#include <thread>
#include <vector>

#include "tests/foundation/support.h"

/// A subclass with only the two primitives.
@interface Spelled : NSString {
 @public
  std::u32string characters_;
}
@end

@implementation Spelled
- (NSUInteger)length {
  return characters_.size();
}
- (unichar)characterAtIndex:(NSUInteger)index {
  return characters_.at(index);
}
@end

namespace {

using namespace std::string_view_literals;
using Strings = FoundationTest;

NSString* from(std::string_view bytes, NSStringEncoding encoding = NSUTF8StringEncoding) {
  return objc_autorelease([[NSString alloc] initWithBytes:bytes.data()
                                                   length:bytes.size()
                                                 encoding:encoding]);
}

NSString* from(std::u32string_view all) {
  return [NSString stringWithCharacters:reinterpret_cast<const unichar*>(all.data())
                                 length:all.size()];
}

NSString* spelled(std::u32string_view all) {
  Spelled* string = [[Spelled new] autorelease];
  string->characters_ = all;
  return string;
}

std::u32string characters(NSString* string) {
  std::u32string all;
  for (NSUInteger index = 0; index < string.length; ++index)
    all.push_back([string characterAtIndex:index]);
  return all;
}

std::string class_name(NSString* string) { return object_getClassName(string); }

TEST_F(Strings, TakeTheNarrowestClassForTheirInput) {
  EXPECT_EQ(class_name(from("plain\x7f")), "GraftASCIIString");
  EXPECT_EQ(class_name(from("caf\u00e9\uffff")), "GraftUTF16String");
  EXPECT_EQ(class_name(from("a\U00010000")), "GraftUTF32String");
  EXPECT_EQ(class_name([@"ab😀é" substringToIndex:2]), "GraftASCIIString");
  EXPECT_EQ(class_name([@"ab😀é" substringFromIndex:3]), "GraftUTF16String");
  EXPECT_EQ(class_name(@"12345678"), "GraftTaggedString");
  EXPECT_EQ(class_name(@"123456789"), "NSConstantString");
  EXPECT_EQ(class_name([spelled(U"é").copy autorelease]), "GraftUTF16String");
  EXPECT_EQ(text([[NSString new] autorelease]) + text([NSString string]), "");
}

TEST_F(Strings, NoticeAWideCharacterOrAStrayByteAnywhere) {
  for (std::size_t size = 1; size < 80; ++size) {
    const std::string plain(size, 'a');
    ASSERT_EQ(text(from(plain)), plain);
    for (std::size_t place = 0; place < size; ++place) {
      ASSERT_EQ(from(std::string{plain}.replace(place, 1, "é")).length, size) << place;
      ASSERT_TRUE(from(std::string{plain}.replace(place, 1, "\x80")) == nil)
          << size << " " << place;
    }
  }
}

TEST_F(Strings, GetAllocFromAProtocolClassThatACategoryAdopts) {
  EXPECT_EQ(class_getClassMethod([NSString class], @selector(alloc)),
            class_getClassMethod(objc_getClass("GraftClassCluster"), @selector(alloc)));
  EXPECT_TRUE([NSString alloc] == [NSString alloc]);
  EXPECT_EQ(class_name(spelled(U"")), "Spelled");
  EXPECT_RAISES([Spelled stringWithUTF8String:"a"], NSInvalidArgumentException,
                "Spelled is a subclass");
}

TEST_F(Strings, CanBeMadeThroughTheClassOfAnyOfThem) {
  for (NSString* string : {@"tag", @"a long literal", from("a"), from("é"), from("😀")}) {
    EXPECT_EQ(text([[string class] stringWithFormat:@"%d", 1]), "1");
    EXPECT_EQ(text([[[string class] new] autorelease]), "");
  }
}

TEST_F(Strings, WithEqualTextAreEqualAndHashAlikeInEveryRepresentation) {
  const std::vector<std::pair<NSString*, std::u32string_view>> samples{{@"", U""},
                                                                       {@"a", U"a"},
                                                                       {@"a\0b", U"a\0b"sv},
                                                                       {@"~2345678", U"~2345678"},
                                                                       {@"123456789", U"123456789"},
                                                                       {@"é", U"é"},
                                                                       {@"a😀b", U"a😀b"},
                                                                       {@"\uFEFFmarked", U"marked"},
                                                                       {@"\u6261", U"\u6261"},
                                                                       {@"ab", U"ab"}};
  for (const auto& [literal, wanted] : samples) {
    const NSRange inside = NSMakeRange(1, wanted.size());
    NSString* cut = [from(U"😀" + std::u32string{wanted}) substringWithRange:inside];
    for (NSString* other :
         {from(wanted), from(text(literal)), spelled(wanted), cut,
          [@"" stringByAppendingString:literal], [NSString stringWithFormat:@"%@", literal]}) {
      EXPECT_EQ(characters(other), wanted);
      EXPECT_EQ(other.hash, literal.hash) << text(other);
      for (const auto& [second, its_text] : samples) {
        EXPECT_EQ([second isEqual:other] != NO, its_text == wanted);
        EXPECT_EQ([other isEqualToString:second] != NO, its_text == wanted);
      }
    }
    EXPECT_EQ(characters(literal), wanted);
  }
  EXPECT_FALSE([@"" isEqual:nil] || [@"NSString" isEqual:[NSString class]]);
  EXPECT_NE(@"ab".hash, @"ba".hash);
}

TEST_F(Strings, AreNilForInvalidInput) {
  for (const std::string_view bytes :
       {"\x80", "a\xc3", "\xc3(", "\xc0\x80", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf0\x8f\xbf\xbf",
        "\xf4\x90\x80\x80", "\xf8\x88\x80\x80\x80", "\xff", "é\xa9", "\xf0\x9f\x98"}) {
    EXPECT_TRUE(from(bytes) == nil) << testing::PrintToString(bytes);
  }
  EXPECT_TRUE(from(std::u32string{0xd800}) == nil && from(std::u32string{0x110000}) == nil);
  EXPECT_TRUE(from("\xe9", NSASCIIStringEncoding) == nil);
  EXPECT_TRUE(from("\x00\xd8"sv, NSUTF16LittleEndianStringEncoding) == nil);
  EXPECT_TRUE(from("abc", NSUTF16StringEncoding) == nil);
  EXPECT_RAISES(from("a", 99), NSInvalidArgumentException, "99 is not an encoding");
  EXPECT_RAISES([NSString stringWithUTF8String:nullptr], NSInvalidArgumentException, "null");
}

TEST_F(Strings, DropAByteOrderMarkOnlyAtTheStart) {
  EXPECT_EQ(class_name(from("\uFEFFabc")), "GraftASCIIString");
  for (NSString* string :
       {from("\uFEFFé"), from(U"\uFEFFé"), from("\xfe\xff\0\xe9"sv, NSUTF16StringEncoding),
        from("\xff\xfe\xe9\0"sv, NSUTF16StringEncoding), from("\xe9", NSISOLatin1StringEncoding),
        from("\0\0\xfe\xff\0\0\0\xe9"sv, NSUTF32StringEncoding),
        [NSString stringWithFormat:@"%s", "\uFEFFé"]}) {
    EXPECT_EQ(characters(string), U"é");
  }
  EXPECT_EQ(characters(@"\ufffeab"), U"\ufffeab");
  EXPECT_EQ(characters(from("a\uFEFFb")), U"a\uFEFFb");
}

TEST_F(Strings, RaiseBeyondTheirEnd) {
  for (NSString* string : {@"abc", @"é😀c", from("abc"), from("ébc"), from("😀bc")}) {
    EXPECT_RAISES([string characterAtIndex:3], NSRangeException,
                  "index 3 is beyond a string of length 3");
    EXPECT_RAISES([string substringFromIndex:4], NSRangeException, "index 4");
    EXPECT_RAISES([string substringToIndex:4], NSRangeException, "range {0, 4}");
    EXPECT_RAISES([string substringWithRange:NSMakeRange(2, NSUIntegerMax)], NSRangeException,
                  "range");
    EXPECT_EQ(text([string substringFromIndex:3]), "");
  }
  EXPECT_RAISES([@"a long literal" characterAtIndex:14], NSRangeException, "14");
  EXPECT_RAISES([spelled(U"abc") substringToIndex:4], NSRangeException, "range {0, 4}");
  // It is not asked for the surrogate.
  EXPECT_EQ(text([spelled(std::u32string{0xd800, U'é'}) substringFromIndex:1]), "é");
  EXPECT_RAISES([@"a" hasPrefix:nil], NSInvalidArgumentException, "nil");
  EXPECT_RAISES([@"a" compare:@"b" options:64], NSInvalidArgumentException, "0x40");
}

// U+0100 and U+0001 match each other's bytes across two characters. Long strings and short ones
// have searches of their own.
TEST_F(Strings, AgreeWithStdU32string) {
  std::mt19937 random{7};
  const auto any = [&](std::size_t longest) {
    constexpr std::u32string_view alphabet = U"aA\1\u0100\u0101\U00010000";
    const std::size_t letters = 1 + (random() % alphabet.size());
    std::u32string all(random() % longest, U' ');
    for (char32_t& character : all) character = alphabet[random() % letters];
    return all;
  };
  const auto folded = [](std::u32string all) {
    std::ranges::replace(all, U'A', U'a');
    std::ranges::replace(all, U'\u0100', U'\u0101');
    return all;
  };
  const auto sign = [](int order) { return std::clamp(order, -1, 1); };
  for (int round = 0; round < 2000; ++round) {
    const std::u32string whole = any(round % 2 == 0 ? 200 : 12);
    const std::u32string part = round % 3 == 0 ? whole.substr(0, random() % 200) + any(2) : any(4);
    NSString* string = from(whole);
    NSString* other = from(part);
    const auto found = [&](NSStringCompareOptions options) {
      const NSUInteger index = [string rangeOfString:other options:options].location;
      return index == NSNotFound ? std::u32string::npos : index;
    };
    ASSERT_EQ(characters(from(text(string))), whole);
    ASSERT_EQ(characters([string stringByAppendingString:other]), whole + part);
    ASSERT_EQ([string compare:other], sign(whole.compare(part)));
    ASSERT_EQ([string caseInsensitiveCompare:other], sign(folded(whole).compare(folded(part))));
    ASSERT_EQ([string hasPrefix:other] != NO, !part.empty() && whole.starts_with(part));
    ASSERT_EQ([string hasSuffix:other] != NO, !part.empty() && whole.ends_with(part));
    if (part.empty()) continue;
    ASSERT_EQ(found(0), whole.find(part));
    ASSERT_EQ(found(NSBackwardsSearch), whole.rfind(part));
    ASSERT_EQ(found(NSCaseInsensitiveSearch), folded(whole).find(folded(part)));
    ASSERT_EQ([string containsString:other] != NO, whole.contains(part));
  }
}

TEST_F(Strings, SearchAndCopyWithinARange) {
  const NSRange tail = NSMakeRange(1, 4);
  EXPECT_TRUE(
      NSEqualRanges([@"ab😀ab" rangeOfString:@"ab" options:0 range:tail], NSMakeRange(3, 2)));
  EXPECT_EQ([@"ab😀ab" rangeOfString:@"ab" options:NSAnchoredSearch range:tail].location,
            NSNotFound);
  EXPECT_EQ([@"ab" rangeOfString:@""].location, NSNotFound);
  std::array<unichar, 2> two{};
  [@"ab😀ab" getCharacters:two.data() range:NSMakeRange(1, 2)];
  EXPECT_EQ(two, (std::array<unichar, 2>{U'b', U'😀'}));
}

TEST_F(Strings, ReadNumbers) {
  EXPECT_EQ(@" \t+42abc".intValue, 42);
  EXPECT_EQ(@"-7.9é".integerValue, -7);
  EXPECT_EQ(@"3000000000".intValue, INT_MAX);
  EXPECT_EQ(@"-99999999999999999999".longLongValue, LLONG_MIN);
  EXPECT_EQ(@"-1.5e2x".doubleValue, -150);
  EXPECT_EQ(@".25".floatValue, 0.25F);
  EXPECT_EQ(@"-1e999".doubleValue, -HUGE_VAL);
  for (NSString* zero : {@"", @"nancy", @"-information", @"0x10", @"+-1", @"1e-999", @"."})
    EXPECT_EQ(zero.doubleValue, 0) << text(zero);
  for (NSString* yes : {@"YES", @" true", @"-002"}) EXPECT_TRUE(yes.boolValue) << text(yes);
  for (NSString* no : {@"", @"NO", @"000", @"false"}) EXPECT_FALSE(no.boolValue) << text(no);
}

TEST_F(Strings, GiveBytesInOtherEncodings) {
  EXPECT_STREQ([@"é€" cStringUsingEncoding:NSWindowsCP1252StringEncoding], "\xe9\x80");
  EXPECT_EQ([@"€" cStringUsingEncoding:NSISOLatin1StringEncoding], nullptr);
  EXPECT_EQ([@"a\u00ad\u200b" cStringUsingEncoding:NSASCIIStringEncoding], nullptr);
  EXPECT_EQ([@"a😀" lengthOfBytesUsingEncoding:NSUTF16StringEncoding], 6U);
  EXPECT_STREQ(
      reinterpret_cast<const wchar_t*>([@"a😀" cStringUsingEncoding:NSUTF32StringEncoding]),
      L"a😀");
  EXPECT_STREQ(@"plain".cString, "plain");
  EXPECT_RAISES(@"é".cString, NSCharacterConversionException, "ANSI_X3.4-1968");
  locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before = uselocale(unicode);
  EXPECT_STREQ(@"é😀".cString, "é😀");
  freelocale(uselocale(before));
}

TEST_F(Strings, MakeOneShadowUnderRacingThreads) {
  std::vector<NSString*> strings{@"é1", @"é2", @"😀3", @"😀4", @"tagged"};
  strings.reserve(200);
  while (strings.size() < 200) strings.push_back(from("schön"));
  std::array<std::vector<std::pair<const void*, NSUInteger>>, 4> seen;
  std::barrier together{seen.size()};
  {
    std::vector<std::jthread> threads;
    threads.reserve(seen.size());
    for (auto& own : seen) {
      threads.emplace_back([&] {
        for (NSString* string : strings) {
          together.arrive_and_wait();
          own.emplace_back(string.UTF8String, string.hash);
          EXPECT_TRUE([from(string.UTF8String) isEqual:string]);
          EXPECT_NE([string cStringUsingEncoding:NSUTF16StringEncoding], nullptr);
        }
      });
    }
  }
  EXPECT_EQ(std::ranges::count(seen, seen.front()), seen.size());
}

}  // namespace
