// With ARC.
#include <stdatomic.h>

#include "gauge.h"

static atomic_long living;

@implementation Gauge
+ (id)new {
  return class_createInstance(self, 0);
}
- (void)dealloc {
  object_dispose(self);
}
- (uint64_t)amount {
  return 0;
}
+ (uint64_t)edition {
  return 0;
}
@end

@interface Mortal : Gauge {
 @public
  const void* seal;
  long guarded[2];  // Equal, but inside @synchronized.
}
@property Mortal* companion;
@end

@implementation Mortal
+ (id)new {
  Mortal* fresh = [super new];
  fresh->seal = (__bridge void*)fresh;
  atomic_fetch_add_explicit(&living, 1, memory_order_relaxed);
  return fresh;
}
- (void)dealloc {
  seal = NULL;
  atomic_fetch_sub_explicit(&living, 1, memory_order_relaxed);
}
@end

@interface Dial : Gauge
@end

@implementation Dial
@end

static Dial* dial;
static Method own_method;
static IMP own_amounts[OWN_AMOUNTS];
static __weak Mortal* shown[OBJECT_SLOTS];

@implementation Dial (SetUp)
+ (void)load {
  dial = [self new];
  own_method = class_getInstanceMethod(self, @selector(amount));
  for (uint64_t amount = 0; amount < OWN_AMOUNTS; ++amount)
    own_amounts[amount] = imp_implementationWithBlock(^{
      return amount;
    });
}
@end

static uint64_t amount(void) { return [dial amount]; }
static uint64_t class_edition(void) { return [Dial edition]; }
static void set_own_amount(uint64_t number) {
  method_setImplementation(own_method, own_amounts[number]);
}
static bool apply(const char* path) { return graft_applyPlugin(path, "edition", NO) != NO; }
static bool remove_edition(void) { return graft_removePatch("edition") != NO; }

static bool is_sound(Mortal* object) {
  return (bool)(object == nil || object->seal == (__bridge void*)object);
}

static const char* share_object(unsigned slot, void (*pause)(void)) {
  @autoreleasepool {
    __attribute__((objc_precise_lifetime)) Mortal* object = [Mortal new];
    shown[slot] = object;
    __weak Mortal* own = object;
    pause();
    return own == object ? NULL : "a weak reference to a live object gave something else";
  }
}

static const char* use_living(Mortal* object, void (*pause)(void)) {
  if (!is_sound(object)) return "a weak reference gave an object that was destroyed";
  object.companion = [Mortal new];
  objc_setAssociatedObject(object, &living, [Mortal new], OBJC_ASSOCIATION_RETAIN);
  Mortal* companion = object.companion;
  Mortal* associate = objc_getAssociatedObject(object, &living);
  bool (^all_are_sound)(void) = ^{
    return (bool)(is_sound(companion) && is_sound(associate));
  };
  @try {
    @synchronized(object) {
      ++object->guarded[0];
      pause();
      if (object->guarded[0] != ++object->guarded[1])
        return "two threads were inside @synchronized";
      @throw (id)all_are_sound;
    }
  } @catch (id thrown) {
    if (((bool (^)(void))thrown)()) return NULL;
    return "a property or an association gave a destroyed object";
  }
}

static const char* use_object(unsigned slot, void (*pause)(void)) {
  @autoreleasepool {
    Mortal* object = shown[slot];
    return object != nil ? use_living(object, pause) : NULL;
  }
}

static const char* finish(void) {
  for (unsigned slot = 0; slot < OBJECT_SLOTS; ++slot) {
    if (shown[slot] != nil) return "a weak reference outlived its object";
  }
  return living == 0 ? NULL : "some objects were never destroyed";
}

// NOLINTNEXTLINE(misc-use-internal-linkage): the scenario finds it with dlsym.
const struct ObjcSubject objc_subject = {amount,         class_edition, set_own_amount, apply,
                                         remove_edition, share_object,  use_object,     finish};
