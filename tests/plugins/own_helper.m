// A host and, with AS_PLUGIN, its plugin. Both export a C function of one name. The plugin must
// call its own, and still extend the host's class.
#include <graft/objc.h>
#include <stdio.h>

__attribute__((objc_root_class))
@interface Tariff {
  Class isa;
}
+ (long)price;
@end

long get_price(void);  // NOLINT(misc-use-internal-linkage): both modules export it.

#ifdef AS_PLUGIN
long get_price(void) { return 2; }

@implementation Tariff (Correction)
#pragma clang diagnostic ignored "-Wobjc-protocol-method-implementation"
+ (long)price {
  long (*const volatile function)(void) = get_price;
  return function();
}
@end
#else
long get_price(void) { return 1; }

@implementation Tariff
+ (long)price {
  return get_price();
}
@end

int main(int argc, char** argv) {
  if (argc != 2 || !graft_applyPlugin(argv[1], NULL, NO)) return 2;
  const long price = [Tariff price];
  printf("expected price 2, got %ld\n", price);
  return price == 2 ? 0 : 1;
}
#endif
