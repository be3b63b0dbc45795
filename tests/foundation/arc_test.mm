// Foundation under ARC.
#include "tests/foundation/support.h"

@interface Holder : Mortal
@property(copy) NSString* name;
@property(weak) id partner;
- (id)newMortal;
@end

@implementation Holder
- (id)newMortal {
  return [Mortal new];
}
@end

/// Sends each message on later, and at once too.
@interface Recorder : NSObject
@property id target;
@property NSInvocation* last;
@end

@implementation Recorder
- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector {
  return [self.target methodSignatureForSelector:selector];
}
- (void)forwardInvocation:(NSInvocation*)invocation {
  [invocation invokeWithTarget:self.target];
  [invocation retainArguments];
  self.last = invocation;
}
@end

namespace {

using Arc = FoundationTest;

TEST_F(Arc, FreesStringsFromEveryInitialiser) {
  __weak NSString* weak = nil;
  __weak NSString* literal = @"a literal that lasts";
  for (int kind = 0; kind < 3; ++kind) {
    @autoreleasepool {
      NSString* string = kind == 0 ? [[NSString alloc] initWithFormat:@"%d", 1] : @"é😀";
      if (kind == 1) string = [[NSString alloc] initWithUTF8String:string.UTF8String];
      if (kind == 2) string = [[NSString alloc] initWithString:[string substringFromIndex:1]];
      weak = string;
      EXPECT_TRUE([weak isEqual:[string copy]]);
      EXPECT_TRUE([[NSString alloc] initWithUTF8String:"\xff"] == nil);
    }
    EXPECT_TRUE(weak == nil);
  }
  EXPECT_EQ(text(literal), "a literal that lasts");
}

TEST_F(Arc, KeepsCountsRightThroughForwarding) {
  @autoreleasepool {
    Recorder* recorder = [Recorder new];
    Holder* holder = recorder.target = [Holder new];
    id proxy = recorder;
    @autoreleasepool {
      [proxy newMortal];
      EXPECT_EQ([Mortal living], 2);  // The invocation holds its result.
      [proxy setPartner:[Mortal new]];
    }
    EXPECT_EQ([Mortal living], 2);
    EXPECT_TRUE(holder.partner != nil);
    [proxy setName:[NSString stringWithFormat:@"%s", "kept"]];
    holder.name = nil;
    [recorder.last invoke];
    EXPECT_EQ(text(holder.name), "kept");
  }
  EXPECT_EQ([Mortal living], 0);
}

TEST_F(Arc, FreesAnExceptionOnceItIsHandled) {
  @autoreleasepool {
    @try {
      @throw [[NSException alloc] initWithName:@"Mine" reason:@"why" userInfo:[Mortal new]];
    } @catch (NSException* exception) {
      EXPECT_EQ(text(exception.reason), "why");
      EXPECT_EQ([Mortal living], 1);
    }
  }
  EXPECT_EQ([Mortal living], 0);
}

}  // namespace
