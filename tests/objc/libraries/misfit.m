// Plugins that graft has to protect the program from.
#include "tests/objc/cart.h"

#ifdef REDEFINES
#pragma clang diagnostic ignored "-Wincomplete-implementation"
@implementation Cart
@end
#elif defined(MISTYPES)
#pragma clang diagnostic ignored "-Wmismatched-return-types"
@implementation Cart (Mistyped)
- (double)total {
  return 0.5;
}
@end
#elif defined(MISTYPES_STRUCTURE)
typedef struct {
  double first, second;
} Reals;

@implementation Cart (Mistyped)
- (Reals)pairFrom:(const int*)numbers {
  return (Reals){0, 0};
}
@end
#elif defined(MISTYPES_IN_SUBCLASS)
#pragma clang diagnostic ignored "-Wmismatched-return-types"
@interface FaithfulCart : Cart
@end

@implementation FaithfulCart
- (long)total {
  return 2;
}
@end

@interface StrayCart : FaithfulCart
@end

@implementation StrayCart
- (double)total {
  return 0.5;
}
@end
#elif defined(RESPELLS)
#pragma clang diagnostic ignored "-Wmismatched-return-types"
typedef struct {
  unsigned long first, second;
} Naturals;

@implementation Cart (Respelt)
- (Naturals)pairFrom:(const int*)numbers {
  return (Naturals){0, 0};
}
@end

@interface Starter : Root
@end

@implementation Starter
- (void)start {
}
@end

@interface Restarter : Starter
@end

@implementation Restarter
- (BOOL)start {
  return YES;
}
@end
#elif defined(OVERRIDES_MARKED)
#pragma clang diagnostic ignored "-Wobjc-protocol-method-implementation"
OBJC_ROOT_CLASS
@interface OwnRoot {
  Class isa;
}
@end

@implementation OwnRoot
- (void)dealloc {
  object_dispose(self);
}
- (void)_TrivialDealloc {
}
@end

@implementation OwnRoot (Counting)
- (void)dealloc {
  ++loads;
  object_dispose(self);
}
@end
#elif defined(CALLS_BACK)
__attribute__((constructor)) static void initialise(void) { while_loading(); }

@implementation Cart (Calling)
+ (void)load {
  while_loading();
}
@end
#else
@implementation Cart (Swizzled)
+ (void)load {
  method_exchangeImplementations(class_getInstanceMethod(self, @selector(total)),
                                 class_getInstanceMethod(self, @selector(swizzledTotal)));
}
- (long)swizzledTotal {
  return [self swizzledTotal] + 50;
}
@end
#endif
