#include <stdatomic.h>

#include "tests/objc/harness.h"

static atomic_long live;

long live_objects(void) { return atomic_load_explicit(&live, memory_order_relaxed); }

@implementation Root
+ (instancetype)alloc {
  id object = class_createInstance(self, 0);
  atomic_fetch_add_explicit(&live, 1, memory_order_relaxed);
  return object;
}
+ (instancetype)new {
  return [[self alloc] init];
}
+ (instancetype)make {
  return [[self new] autorelease];
}
+ (Class)class {
  return self;
}
- (instancetype)init {
  return self;
}
- (id)copy {
  return [object_getClass(self) new];
}
- (void)dealloc {
  atomic_fetch_sub_explicit(&live, 1, memory_order_relaxed);
  object_dispose(self);
}
- (instancetype)retain {
  return _objc_rootRetain(self);
}
- (void)release {
  _objc_rootRelease(self);
}
- (instancetype)autorelease {
  return _objc_rootAutorelease(self);
}
- (void)_ARCCompliantRetainRelease {
}
@end

@implementation NSConstantString
@end
