// A plugin, which is built once for each EDITION.
#include "gauge.h"

OBJC_ROOT_CLASS
@interface Witness
@end

@implementation Witness
+ (uint64_t)number {
  return EDITION;
}
@end

#pragma clang diagnostic ignored "-Wobjc-protocol-method-implementation"
@implementation Gauge (Edition)
- (uint64_t)amount {
  return GRAFT_OVERRIDDEN(uint64_t (*)(id, SEL))(self, _cmd) + ([Witness number] * OWN_AMOUNTS);
}
+ (uint64_t)edition {
  return EDITION;
}
@end
