// Runs the examples of docs/reference/objective-c.md.
#include <gtest/gtest.h>
#include <objc/objc-arc.h>
#include <objc/runtime.h>

#include <thread>

#include <graft/objc.h>
#include <graft/graft.hpp>
#include <graft/objc.hpp>

// NOLINTBEGIN(readability-identifier-naming): the language has its own names.
#include "objective-c/root.inc"

@interface Cart : Root
- (long)total;
@end

@implementation Cart
- (long)total {
  return 1000;
}
@end

@interface Cart (Sale)
@end

#include "objective-c/category.inc"

@interface Counter : Root {
 @public
  long count;
}
@end

@implementation Counter
- (long)add:(long)n {
  return count += n;
}
@end

/// Another thread gives it a new -decode: in the middle of each -encode:.
@interface Codec : Root
@end

@implementation Codec
- (long)encode:(long)plain {
  std::thread{[] {
    class_replaceMethod(objc_getClass("Codec"), @selector(decode:),
                        imp_implementationWithBlock(^(id, long) {
                          return -1L;
                        }),
                        "q@:q");
  }}.join();
  return plain + 1;
}
- (long)decode:(long)coded {
  return coded - 1;
}
@end
// NOLINTEND(readability-identifier-naming)

namespace {

TEST(ObjectiveCManual, RootClass) {
  id weak = nil;
  @autoreleasepool {
    Root* root = [[Root alloc] autorelease];
    objc_initWeak(&weak, root);
    [[root retain] release];
    EXPECT_EQ(objc_loadWeak(&weak), root);
  }
  EXPECT_EQ(objc_loadWeak(&weak), nil);
  objc_destroyWeak(&weak);
}

TEST(ObjectiveCManual, AScopeSeesOneVersion) {
  Codec* codec = [[Codec alloc] autorelease];
  const long message = 7;
  long reply = 0;
  {
#include "objective-c/scope.inc"
  }
  EXPECT_EQ(reply, message);
  EXPECT_EQ([codec decode:message], -1);
}

TEST(ObjectiveCManual, CallingTheOverriddenMethod) {
  EXPECT_EQ([[[Cart alloc] autorelease] total], 900);
}

TEST(ObjectiveCManual, PatchingFromCpp) {
  Counter* counter = [[Counter alloc] autorelease];
#include "objective-c/from_cpp.inc"
  EXPECT_EQ(counter->count, 42);
}

}  // namespace
