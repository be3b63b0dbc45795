// The Objective-C runtime's operations. HAS_ARC_RUNTIME is not defined for GCC's, which lacks
// those.
#include <objc/message.h>
#include <objc/runtime.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef HAS_ARC_RUNTIME
#include <objc/objc-arc.h>
#endif

#include "work.h"

#ifdef HAS_ARC_RUNTIME
#define SEND(object, selector) ((Getter)(void (*)(void))objc_msgSend)(object, selector)
#define REGISTER(name) sel_registerTypedName_np(name, types)
#else
#define SEND(object, selector) \
  ((Getter)(void (*)(void))objc_msg_lookup(object, selector))(object, selector)
#define REGISTER(name) sel_registerTypedName(name, types)
#endif
#define REPEAT(...)                              \
  for (long index = 0; index < count; ++index) { \
    __VA_ARGS__;                                 \
  }

__attribute__((objc_root_class))
@interface Root {
  Class isa;
  char padding[120];  // So that two threads' objects share no line of the processor's cache.
}
- (long)get;
@end

@implementation Root
+ (id)alloc {
  return class_createInstance(self, 0);
}
- (void)dealloc {
  object_dispose(self);
}
- (void)_ARCCompliantRetainRelease {
}
- (long)get {
  return 1;
}
@end

@protocol Basic
@end

@protocol Refined <Basic>
@end

@protocol Unadopted
@end

@interface Sub : Root <Refined>
@end

@implementation Sub
- (void)sendToSuper:(long)count {
  REPEAT(USE([super get]))
}
@end

typedef long (*Getter)(id, SEL);
enum { wide = 1000, methods = 50, picks = 65536, overrides = 64, per_pool = 256 };

static const char* const types = "q16@0:8";
static id objects[wide];
static id eight[8];
static id own[2];
static id marked[3];  // A lock or an association may change how a runtime treats its object.
static SEL selectors[overrides];
static struct {
  unsigned short object, selector;
} random_sends[picks];
static SEL displaced;
static Class deep;
static Method swapped;

static long answer(id self, SEL selector) { return 1; }
static long other_answer(id self, SEL selector) { return 2; }
static IMP as_imp(Getter getter) { return (IMP)(void (*)(void))getter; }

static Class make_class(Class superclass, int method_count) {
  static long made;
  char name[32];
  (void)snprintf(name, sizeof name, "Made%ld", made++);
  Class cls = objc_allocateClassPair(superclass, name, 0);
  for (int index = 0; index < method_count; ++index)
    class_addMethod(cls, selectors[index], as_imp(answer), types);
  objc_registerClassPair(cls);
  return cls;
}

static void send_one(long count, int thread) { REPEAT(USE([own[0] get])) }
static void send_eight(long count, int thread) { REPEAT(USE([eight[index & 7] get])) }
static void send_unrolled(long count, int thread) {
#pragma unroll 8
  REPEAT(USE([own[0] get]))
}
static void send_displaced(long count, int thread) { REPEAT(USE(SEND(objects[0], displaced))) }
static void send_at_random(long count, int thread) {
  REPEAT(USE(SEND(objects[random_sends[index].object], selectors[random_sends[index].selector])))
}
static void send_to_super(long count, int thread) { [own[0] sendToSuper:count]; }
static void send_to_nil(long count, int thread) {
  static id volatile nothing;
  REPEAT(USE([nothing get]))
}

static void find_hit(long count, int thread) {
  REPEAT(USE(class_getInstanceMethod(deep, @selector(get))))
}
static void find_miss(long count, int thread) {
  REPEAT(USE(class_getInstanceMethod(deep, @selector(absent))))
}
static void responds_hit(long count, int thread) {
  REPEAT(USE(class_respondsToSelector(deep, selectors[0])))
}
static void responds_miss(long count, int thread) {
  REPEAT(USE(class_respondsToSelector(deep, @selector(absent))))
}
static void conforms_miss(long count, int thread) {
  Class sub = objc_getClass("Sub");
  REPEAT(USE(class_conformsToProtocol(sub, @protocol(Unadopted))))
}
static void find_variable(long count, int thread) {
  Class sub = objc_getClass("Sub");
  REPEAT(USE(class_getInstanceVariable(sub, "padding")))
}
static void register_name(long count, int thread) { REPEAT(USE(sel_registerName("sendToSuper:"))) }
static void get_class(long count, int thread) { REPEAT(USE(objc_getClass("Made500"))) }

static void create_class(long count, int thread) {
  REPEAT(id object = class_createInstance(make_class(objc_getClass("Root"), 20), 0);
         USE(SEND(object, selectors[0])); object_dispose(object))
}

/// No runtime but graft can take a method off, so each override takes another selector, and a
/// hierarchy is left behind once they are used up.
struct Hierarchy {
  Class base;
  id objects[wide];
  int used;
};
static struct Hierarchy hierarchies[2];

static void warm(struct Hierarchy* hierarchy, int subclasses) {
  if (hierarchy->used++ % overrides == 0) {
    hierarchy->base = make_class(make_class(objc_getClass("Root"), overrides), 0);
    for (int index = 0; index < subclasses; ++index) {
      Class cls = make_class(hierarchy->base, 0);
      class_addMethod(cls, @selector(own), as_imp(answer), types);
      if (hierarchy->objects[index] != nil) object_dispose(hierarchy->objects[index]);
      hierarchy->objects[index] = class_createInstance(cls, 0);
    }
  }
  for (int index = 0; index < subclasses; ++index) {
    USE(SEND(hierarchy->objects[index], @selector(own)));
    USE(SEND(hierarchy->objects[index], selectors[hierarchy->used % overrides]));
  }
}
static void override(const struct Hierarchy* hierarchy) {
  class_addMethod(hierarchy->base, selectors[hierarchy->used % overrides], as_imp(other_answer),
                  types);
}
static void warm_hundred(void) { warm(&hierarchies[0], 100); }
static void warm_thousand(void) { warm(&hierarchies[1], wide); }
static void override_hundred(long count, int thread) { override(&hierarchies[0]); }
static void override_thousand(long count, int thread) { override(&hierarchies[1]); }

static void set_implementation(long count, int thread) {
  REPEAT(method_setImplementation(swapped, as_imp((index & 1) != 0 ? answer : other_answer)))
}

static void synchronize(long count, int thread) {
  REPEAT(@synchronized(marked[thread]) { USE(index); })
}

#ifdef HAS_ARC_RUNTIME
static void call_block_method(long count, int thread) {
  static Getter method;
  if (method == NULL) {
    method = (Getter)(void (*)(void))imp_implementationWithBlock(^{
      return 1L;
    });
  }
  REPEAT(USE(method(own[0], selectors[0])))
}
static void alloc_and_release(long count, int thread) { REPEAT(objc_release([Root alloc])) }
static void retain_and_release(long count, int thread) {
  REPEAT(objc_retain(own[0]); USE(index); objc_release(own[0]))
}
static void retain_for_pool(void) {
  for (int index = 0; index < 16 * per_pool; ++index) objc_retain(own[0]);
}
static void autorelease_and_drain(long count, int thread) {
  for (long done = 0; done < count; done += per_pool) {
    @autoreleasepool {
      for (int index = 0; index < per_pool; ++index) objc_autorelease(own[0]);
    }
  }
}
static void push_and_pop(long count, int thread) {
  REPEAT(void* pool = objc_autoreleasePoolPush(); USE(pool); objc_autoreleasePoolPop(pool))
}
static void load_weak(long count, int thread) {
  id weak;
  objc_initWeak(&weak, own[thread]);
  REPEAT(objc_release(objc_loadWeakRetained(&weak)))
  objc_destroyWeak(&weak);
}
static void store_weak(long count, int thread) {
  id weak;
  objc_initWeak(&weak, nil);
  REPEAT(objc_storeWeak(&weak, (index & 1) != 0 ? own[thread] : objects[thread]))
  objc_destroyWeak(&weak);
}
static void set_associated(long count, int thread) {
  REPEAT(
      objc_setAssociatedObject(marked[2], own, own[index & 1], OBJC_ASSOCIATION_RETAIN_NONATOMIC))
}
static void associate(void) { set_associated(1, 0); }
static void get_associated(long count, int thread) {
  @autoreleasepool {
    REPEAT(USE(objc_getAssociatedObject(marked[2], own)))
  }
}
#endif

void set_up_work(void) {
  // In a table of a power of two places, up to 1,024, the last wants one that get8 has taken.
  for (int index = 0; index <= 1024 + 8; ++index) {
    char name[32];
    (void)snprintf(name, sizeof name, "get%d", index);
    displaced = REGISTER(name);
    if (index < overrides) selectors[index] = displaced;
  }
  class_addMethod(objc_getClass("Root"), displaced, as_imp(answer), types);
  for (int index = 0; index < 8; ++index)
    eight[index] = class_createInstance(make_class(objc_getClass("Root"), 0), 0);
  for (int index = 0; index < wide; ++index)
    objects[index] = class_createInstance(make_class(objc_getClass("Root"), methods), 0);
  unsigned seed = 1;
  for (int index = 0; index < picks; ++index) {
    random_sends[index].object = (unsigned short)(rand_r(&seed) % wide);
    random_sends[index].selector = (unsigned short)(rand_r(&seed) % methods);
  }
  own[0] = [Sub alloc];
  own[1] = [Sub alloc];
  for (int index = 0; index < 3; ++index) marked[index] = [Sub alloc];
  deep = make_class(objc_getClass("Root"), 20);
  for (int depth = 2; depth < 8; ++depth) deep = make_class(deep, 0);
  USE([(id)class_createInstance(deep, 0) get]);
  swapped = class_getInstanceMethod(make_class(objc_getClass("Root"), 20), selectors[0]);
  for (int index = 0; index < methods; ++index) USE(SEND(objects[0], selectors[index]));
  send_at_random(picks, 0);
}

const struct Work* list_work(void) {
  static const struct Work all[] = {
      {"send, one class", send_one, NULL, 4096, 1, 0},
      {"send, 8 classes in turn", send_eight, NULL, 4096, 1, 0},
      {"send, colliding selector", send_displaced, NULL, 4096, 1, 0, true},
      {"send, from 8 places in a row", send_unrolled, NULL, 4096, 1, 0, true},
      {"send, 1000 x 50", send_at_random, NULL, picks, 1, 0},
      {"send to super", send_to_super, NULL, 4096, 1, 0},
      {"send to nil", send_to_nil, NULL, 4096, 1, 0},
      {"class_getInstanceMethod, hit", find_hit, NULL, 4096, 1, 0},
      {"class_getInstanceMethod, miss", find_miss, NULL, 4096, 1, 0},
      {"class_respondsToSelector, hit", responds_hit, NULL, 4096, 1, 0},
      {"class_respondsToSelector, miss", responds_miss, NULL, 4096, 1, 0},
      {"class_conformsToProtocol, miss", conforms_miss, NULL, 4096, 1, 0, true},
      {"class_getInstanceVariable", find_variable, NULL, 4096, 1, 0, true},
      {"sel_registerName", register_name, NULL, 4096, 1, 0},
      {"sel_registerName, 2 threads", register_name, NULL, 4096, 2, 0},
      {"objc_getClass", get_class, NULL, 4096, 1, 0},
      {"create a class and send", create_class, NULL, 100, 1, 100},
      {"class_addMethod over 100", override_hundred, warm_hundred, 1, 1, 16},
      {"class_addMethod over 1000", override_thousand, warm_thousand, 1, 1, 8},
      {"method_setImplementation", set_implementation, NULL, 64, 1, 0, true},
      {"@synchronized", synchronize, NULL, 4096, 1, 0},
      {"@synchronized, 2 threads", synchronize, NULL, 4096, 2, 0},
#ifdef HAS_ARC_RUNTIME
      {"a block as a method", call_block_method, NULL, 4096, 1, 0, true},
      {"alloc and release", alloc_and_release, NULL, 4096, 1, 0},
      {"retain and release", retain_and_release, NULL, 4096, 1, 0},
      {"autorelease and drain", autorelease_and_drain, retain_for_pool, 16L * per_pool, 1, 0},
      {"pool push and pop", push_and_pop, NULL, 4096, 1, 0},
      {"weak load", load_weak, NULL, 4096, 1, 0},
      {"weak load, 2 threads", load_weak, NULL, 4096, 2, 0},
      {"weak store", store_weak, NULL, 4096, 1, 0},
      {"weak store, 2 threads", store_weak, NULL, 4096, 2, 0},
      {"associated object, get", get_associated, associate, 4096, 1, 0},
      {"associated object, set", set_associated, NULL, 4096, 1, 0},
#endif
      {NULL, NULL, NULL, 0, 0, 0}};
  return all;
}
