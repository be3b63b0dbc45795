// A plugin in which a class's and a category's +load throw, and another +load lies between them.
#include <objc/runtime.h>

static long load_count;

__attribute__((objc_root_class))
@interface Database {
  Class isa;
}
@end

@implementation Database
+ (void)load {
  @throw self;
}
+ (long)loadCount {
  return load_count;
}
@end

@interface Replica : Database
@end

@implementation Replica
+ (void)load {
  ++load_count;
}
@end

@implementation Database (Cache)
+ (void)load {
  @throw self;
}
@end
