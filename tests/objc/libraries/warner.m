// A plugin whose static initialiser logs a warning, which it does under the plugin loader's lock.
#include "tests/objc/cart.h"

__attribute__((constructor)) static void log_warning(void) { sel_registerName("in\ninitialiser"); }

@implementation Cart (Warner)
@end
