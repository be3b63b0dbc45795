// A plugin whose methods send selectors that only its own category has.
#include "tests/objc/cart.h"

@implementation Cart (SelfSender)
- (long)privateStep {
  return 30;
}
+ (long)privateClassStep {
  return 40;
}
- (long)finishAfter:(void (^)(void))meanwhile {
  meanwhile();
  return [self privateStep] + 1;
}
+ (long)finishAfter:(void (^)(void))meanwhile {
  meanwhile();
  return [self privateClassStep] + 1;
}
@end
