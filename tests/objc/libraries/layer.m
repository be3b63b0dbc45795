// A category that appends the digit DIGIT to the total. With HELPER it has a class too.
#include "tests/objc/cart.h"

#ifdef HELPER
@interface Helper : Root
@end

@implementation Helper
@end

@implementation Helper (Own)
- (long)edition {
  return DIGIT;
}
@end

@implementation Cart (Helped)
- (id)helper {
  return [Helper make];
}
- (long)edition {
  return DIGIT;
}
@end
#endif

@protocol Marked
@end

@interface Cart (Layer) <Marked>
@end

#pragma clang diagnostic ignored "-Wobjc-protocol-method-implementation"
@implementation Cart (Layer)
+ (void)load {
  loads += [self limit] % 10 == DIGIT;
}
+ (long)limit {
  return (GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL)) * 10) + DIGIT;
}
- (long)total {
  return (GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL)) * 10) + DIGIT;
}
- (long)totalAfter:(void (^)(void))meanwhile {
  meanwhile();
  return (GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL, id),
                                ^{
                                }) *
          10) +
         DIGIT;
}
@end
