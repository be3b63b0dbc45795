// What Foundation's tests share.
#pragma once

#import <Foundation/Foundation.h>
#include <gtest/gtest.h>
#include <objc/objc-arc.h>

#include <string>
#include <string_view>

/// Each test has a pool, so that what it leaks is not hidden in the thread's.
class FoundationTest : public testing::Test {
 protected:
  ~FoundationTest() override { objc_autoreleasePoolPop(pool_); }

 private:
  void* pool_ = objc_autoreleasePoolPush();
};

inline std::string text(NSString* string) {
  if (string == nil) return "<nil>";
  return {string.UTF8String, [string lengthOfBytesUsingEncoding:NSUTF8StringEncoding]};
}

template <class Work>
testing::AssertionResult raises(Work work, NSString* name, std::string_view phrase) {
  @try {
    work();
  } @catch (NSException* exception) {
    if (text(exception.name) == text(name) && text(exception.reason).contains(phrase))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << text(exception.name) << ": " << text(exception.reason);
  }
  return testing::AssertionFailure() << "nothing was raised";
}

/// Expects an NSException of that name, whose reason holds the phrase.
#define EXPECT_RAISES(expression, name, phrase) \
  EXPECT_TRUE(raises([&] { static_cast<void>(expression); }, name, phrase))

/// Counts the instances that are alive.
@interface Mortal : NSObject
+ (int)living;
@end
