#include "runtime/foundation/classes/shell.h"

using namespace graft::foundation;

/// The first object in a pool, and so the last to go. It frees the NSAutoreleasePool, which thus
/// goes with its pool even if an exception has skipped its release.
@interface GraftPoolOwner : NSObject {
 @public
  NSAutoreleasePool* pool_;
}
@end

@implementation GraftPoolOwner
- (void)dealloc {
  [pool_ dealloc];
  [super dealloc];
}
@end

@implementation NSAutoreleasePool {
  void* token_;
}

- (instancetype)init {
  GraftPoolOwner* owner = [GraftPoolOwner new];
  owner->pool_ = self;
  token_ = objc_autoreleasePoolPush();
  objc_autorelease(owner);
  return self;
}

+ (void)addObject:(id)object {
  _objc_rootAutorelease(object);
}

- (void)addObject:(id)object {
  _objc_rootAutorelease(object);
}

- (void)drain {
  if (token_ != nullptr) {
    objc_autoreleasePoolPop(token_);
  } else {
    [self dealloc];
  }
}

- (oneway void)release {
  [self drain];
}

- (instancetype)retain {
  raise(Fault::inconsistency, "an NSAutoreleasePool cannot be retained");
}

- (instancetype)autorelease {
  raise(Fault::inconsistency, "an NSAutoreleasePool cannot be autoreleased");
}

@end
