#pragma once

#include <graft/objc.h>

#include "subject.h"

OBJC_ROOT_CLASS
@interface Gauge {
  Class isa;
}
- (uint64_t)amount;
+ (uint64_t)edition;
@end
