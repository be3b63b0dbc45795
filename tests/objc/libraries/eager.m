// It is loaded before the program, which has its superclass. One category's class comes later
// still.
#include "tests/objc/cart.h"

@interface EagerCart : Cart {
  long extra;
}
@end

@implementation EagerCart
+ (void)load {
  ++eager_loads;
}
- (long)total {
  extra = 40;
  return [super total] + extra;
}
@end

@interface MadeLater : Root
@end

@implementation MadeLater (Waiting)
- (long)edition {
  return 6;
}
@end

@protocol Greeter
@end

@interface EagerCart (Greeting) <Greeter>
@end

@implementation EagerCart (Greeting)
@end
