// An Objective-C library as a plugin: a class, or a category that overrides its method.
#include <objc/runtime.h>

__attribute__((objc_root_class))
@interface Till {
  Class isa;
}
@end

#ifdef AS_CATEGORY
@implementation Till (Sale)
#else
@implementation Till
#endif
+ (long)price {
  return PRICE;
}
@end
