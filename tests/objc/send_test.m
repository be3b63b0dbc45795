#include <objc/hooks.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/objc/harness.h"

typedef struct {
  long words[5];
} Big;
typedef struct {
  double real;
  long whole;
} Mixed;
typedef float Four __attribute__((vector_size(16)));

@protocol Kinds
- (Big)big:(Big)value plus:(long)more;
- (Mixed)mixed:(Mixed)value;
- (long double)wide:(long double)value;
- (_Complex double)complex;
- (Four)twice:(Four)value;
- (double)sum:(int)count, ...;
- (double)a:(char)a b:(float)b c:(short)c d:(double)d e:(long)e f:(int)f g:(long)g h:(long)h;
- (long)depth;
+ (long)depth;
@end

@interface Callee : Root <Kinds>
@end

@implementation Callee
+ (void)initialize {
  // A first send must keep its floating-point arguments across this.
  volatile double noise = 1.5;
  CHECK(strtod("2.5", NULL) * noise > 3);
}
- (Big)big:(Big)value plus:(long)more {
  value.words[4] += more;
  return value;
}
- (Mixed)mixed:(Mixed)value {
  return (Mixed){value.real * 2, value.whole * 2};
}
- (long double)wide:(long double)value {
  return value / 4;
}
- (_Complex double)complex {
  return __builtin_complex(1.0, 2.0);
}
- (Four)twice:(Four)value {
  return value + value;
}
- (double)sum:(int)count, ... {
  va_list rest;
  va_start(rest, count);
  double sum = 0;
  while (count-- > 0) sum += va_arg(rest, double);
  va_end(rest);
  return sum;
}
- (double)a:(char)a b:(float)b c:(short)c d:(double)d e:(long)e f:(int)f g:(long)g h:(long)h {
  return b + d + (double)(a + c + e + f + (g * 10) + (h * 100));
}
- (long)depth {
  return 1;
}
+ (long)depth {
  return 10;
}
@end

@interface Heir : Callee
@end

@implementation Heir
- (long)depth {
  return [super depth] + 1;
}
+ (long)depth {
  return [super depth] + 10;
}
- (Big)big:(Big)value plus:(long)more {
  return [super big:value plus:more];
}
@end

static void check_kinds(id<Kinds> receiver) {
  for (int round = 0; round < 2; ++round) {  // Uncached, and cached.
    CHECK([receiver sum:10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.] == 55);
    const Big big = [receiver big:(Big) { {1, 2, 3, 4, 5} } plus:10];
    CHECK(big.words[0] == 1 && big.words[4] == 15);
    const Mixed mixed = [receiver mixed:(Mixed){1.5, 4}];
    CHECK(mixed.real == 3 && mixed.whole == 8);
    CHECK([receiver wide:10] == 2.5L);
    CHECK(__imag__[receiver complex] == 2);
    CHECK([receiver twice:(Four){1, 2, 3, 4}][3] == 8);
    CHECK([receiver a:-1 b:.5F c:2 d:.25 e:3 f:4 g:5 h:6] == 658.75);
  }
}

TEST(every_kind_of_argument_and_result) {
  check_kinds([Callee make]);
  check_kinds([Heir make]);
  GRAFT_SCOPE(scope);
  check_kinds([Heir make]);
}

enum { rivals = 24 };

/// Their keys are 512 apart, so in any cache of up to so many entries they all want the same one.
static void make_rivals(SEL selectors[rivals]) {
  for (int index = 0; index < rivals * 512; ++index) {
    char name[32];
    (void)snprintf(name, sizeof name, "rival%d", index);
    selectors[index / 512] = sel_registerName(name);
  }
}

static void check_rivals(id receiver, const SEL selectors[rivals]) {
  for (long index = 0; index < rivals; ++index) {
    if (index % 2 == 0) {
      CHECK(((long (*)(id, SEL, long, long, long, long))objc_msgSend)(
                receiver, selectors[index], 1000, 2000, 3000, 4000) == 10000 + index);
    } else {
      const Big big = ((Big (*)(id, SEL, long, long, long))objc_msgSend_stret)(
          receiver, selectors[index], 1, 2, 3);
      CHECK(memcmp(&big, &(Big){{1, 2, 3, index, 0}}, sizeof big) == 0);
    }
  }
}

TEST(colliding_selectors_reach_their_own_methods_with_their_arguments) {
  SEL selectors[rivals];
  make_rivals(selectors);
  Class cls = objc_allocateClassPair([Root class], "Rivalled", 0);
  for (long index = 0; index < rivals; ++index) {
    id sum = ^(id self, long a, long b, long c, long d) {
      return a + b + c + d + index;
    };
    id list = ^(id self, long a, long b, long c) {
      return (Big){{a, b, c, index, 0}};
    };
    CHECK(class_addMethod(cls, selectors[index],
                          imp_implementationWithBlock(index % 2 == 0 ? sum : list), NULL));
  }
  CHECK(objc_registerSmallObjectClass_np(cls, 5));
  void* tagged = (void*)5;
  for (int round = 0; round < 3; ++round) {
    check_rivals([cls make], selectors);
    check_rivals((__bridge id)tagged, selectors);
    GRAFT_SCOPE(scope);
    check_rivals([cls make], selectors);
  }
}

TEST(super_reaches_the_superclass_on_both_sides) {
  CHECK([[Heir make] depth] == 2);
  CHECK([Heir depth] == 20);
}

TEST(nil_returns_zero_for_every_type) {
  Callee* volatile none = nil;
  CHECK([none depth] == 0 && [none sum:1, 2.] == 0 && [none wide:1] == 0);
  CHECK([none big:(Big) { {1, 2, 3, 4, 5} } plus:1].words[4] == 0);
  CHECK([none mixed:(Mixed){1, 1}].real == 0 && __imag__[none complex] == 0);
  CHECK(((double (*)(id, SEL, double))objc_msgSend)(nil, @selector(depth), 7) == 0);
}

TEST(a_nil_receiver_gets_the_messages_to_nil) {
  Callee* volatile none = nil;
  CHECK(_objc_setNilReceiver((id)[Heir class]) == nil);
  CHECK([none depth] == 20);
  CHECK(_objc_setNilReceiver(nil) == [Heir class]);
  CHECK([none depth] == 0);
}

TEST(an_unrecognised_selector_names_class_and_selector) {
  CHECK(throws_error("-[Root depth]", ^{
    [(id<Kinds>)[Root make] depth];
  }));
  CHECK(throws_error("+[Root depth]", ^{
    [(id<Kinds>)[Root class] depth];
  }));
  long (*imp)(id, SEL) =
      (long (*)(id, SEL))class_getMethodImplementation([Root class], @selector(depth));
  CHECK(throws_error("-[Root depth]", ^{
    imp([Root make], @selector(depth));
  }));
}

static long seven(id self, SEL selector) {
  return self != nil && sel_isEqual(selector, @selector(depth)) ? 7 : 0;
}

@interface Resolver : Root
@end

@implementation Resolver
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  return sel_isEqual(selector, @selector(depth)) &&
         class_addMethod(self, selector, (IMP)seven, "q@:");
}
+ (BOOL)resolveClassMethod:(SEL)selector {
  return sel_isEqual(selector, @selector(depth)) &&
         class_addMethod(object_getClass(self), selector, (IMP)seven, "q@:");
}
@end

TEST(a_resolver_adds_the_method) {
  CHECK([(id<Kinds>)[Resolver make] depth] == 7);
  CHECK([(id<Kinds>)[Resolver class] depth] == 7);
  CHECK(!class_respondsToSelector([Resolver class], @selector(complex)));
}

@interface Proxy : Root {
 @public
  __unsafe_unretained id target;
}
@end

@implementation Proxy
- (id)forwardingTargetForSelector:(SEL)selector {
  return target;
}
@end

TEST(forwarding_keeps_the_struct_return_pointer_apart_from_the_receiver) {
  PRECISE Callee* callee = [Callee make];
  PRECISE Proxy* proxy = [Proxy make];
  proxy->target = callee;
  check_kinds((id<Kinds>)proxy);
  Big (*imp)(id, SEL, Big, long) =
      (Big (*)(id, SEL, Big, long))objc_msg_lookup(proxy, @selector(big:plus:));
  CHECK(imp(proxy, @selector(big:plus:), (Big){{0, 0, 0, 0, 1}}, 2).words[4] == 3);
}

TEST(the_imp_of_a_missing_method_forwards) {
  PRECISE Callee* callee = [Callee make];
  PRECISE Proxy* proxy = [Proxy make];
  SEL selector = sel_registerName("wide:");
  long double (*imp)(id, SEL, long double) =
      (long double (*)(id, SEL, long double))class_getMethodImplementation([Proxy class], selector);
  CHECK(throws_error("-[Proxy wide:]", ^{
    imp(proxy, selector, 1);
  }));
  proxy->target = callee;
  CHECK(imp(proxy, selector, 10) == 2.5L);
}

TEST(a_loop_of_forwarding_targets_is_reported) {
  PRECISE Proxy* one = [Proxy make];
  PRECISE Proxy* other = [Proxy make];
  one->target = other;
  other->target = one;
  CHECK(throws_error("form a loop", ^{
    [(id<Kinds>)one depth];
  }));
}

static IMP forward_to_seven(id receiver, SEL selector) {
  return receiver != nil && selector != NULL ? (IMP)seven : NULL;
}

TEST(the_forwarding_hook_is_asked_each_time) {
  __objc_msg_forward2 = forward_to_seven;
  CHECK([(id<Kinds>)[Root make] depth] == 7);
  __objc_msg_forward2 = NULL;
  CHECK(throws_error("-[Root depth]", ^{
    [(id<Kinds>)[Root make] depth];
  }));
}

TEST(literals_and_tagged_pointers_are_not_counted) {
  NSConstantString* literal = (id) @"more than eight letters";
  CHECK(object_getClass(literal) == [NSConstantString class]);
  CHECK_TEXT(literal->text, "more than eight letters");
  CHECK(_objc_rootRetainCount(literal) == UINTPTR_MAX);

  id tagged = @"short";
  CHECK(throws_error("tag 4 has no class", ^{
    [(id<Kinds>)tagged depth];
  }));
  CHECK(objc_registerSmallObjectClass_np([Heir class], 4));
  CHECK(!objc_registerSmallObjectClass_np([Root class], 4));
  CHECK([(id<Kinds>)tagged depth] == 2);
  @synchronized(tagged) {
    objc_setAssociatedObject(tagged, "", literal, OBJC_ASSOCIATION_RETAIN);
  }
  CHECK(objc_getAssociatedObject(tagged, "") == literal);
  objc_removeAssociatedObjects(tagged);
}

static char start_up[8];
static void note(char letter) { start_up[strlen(start_up)] = letter; }

@interface Early : Root
@end
@interface Later : Early
@end

@implementation Later (First)
+ (void)load {
  note('c');
}
@end

@implementation Later
+ (void)load {
  note('b');
}
@end

@implementation Early
+ (void)load {
  note('a');
}
+ (void)initialize {
  note(class_getName(self)[0]);
}
@end

TEST(load_and_initialize_run_in_the_language_s_order) {
  CHECK_TEXT(start_up, "abc");
  CHECK(class_respondsToSelector(objc_lookUpClass("Later"), @selector(init)));
  CHECK_TEXT(start_up, "abc");
  [Later class];
  [Early class];
  CHECK_TEXT(start_up, "abcEL");
}

static int slow_state;  // Not atomic: +initialize orders it.

@interface Slow : Root
@end

@implementation Slow
+ (void)initialize {
  // It commits, under no lock of the runtime's, while the others wait.
  for (int round = 0; round < 50; ++round)
    class_replaceMethod(object_getClass(self), @selector(depth), (IMP)seven, "q@:");
  ++slow_state;
}
@end

TEST(initialize_runs_once_and_before_any_thread_s_message) {
  on_threads(4, ^(int index) {
    CHECK([(id<Kinds>)[Slow class] depth] == 7);
    CHECK(slow_state == 1 && index < 4);
  });
}

static BOOL resolve_any(Class self, SEL resolver, SEL selector) {
  return resolver != NULL && class_addMethod(self, selector, (IMP)seven, "q@:");
}

@interface Prepared : Root
@end

@implementation Prepared
+ (void)initialize {
  class_addMethod(object_getClass(self), @selector(depth), (IMP)seven, "q@:");
}
@end

TEST(an_older_scope_gets_what_another_thread_s_initialize_or_resolver_added) {
  Class resolver = objc_allocateClassPair([Resolver class], "Unresolved", 0);
  class_addMethod(object_getClass(resolver), @selector(resolveInstanceMethod:), (IMP)resolve_any,
                  "C@::");
  id object = [resolver make];
  GRAFT_SCOPE(scope);
  on_threads(1, ^(int index) {
    [Prepared class];
  });
  CHECK([(id<Kinds>)[Prepared class] depth] == 7);
  on_threads(1, ^(int index) {
    CHECK(class_respondsToSelector(resolver, @selector(complex)));
  });
  CHECK(class_respondsToSelector(resolver, @selector(complex)) && object != nil);
}

@interface Generous : Root
@end

@implementation Generous
+ (void)initialize {
  class_addMethod([Early class], @selector(depth), (IMP)seven, "q@:");
}
@end

TEST(an_older_scope_catches_up_with_initialize_though_the_cache_is_warm) {
  GRAFT_SCOPE(scope);
  on_threads(1, ^(int index) {
    [Generous class];
  });
  [Generous class];
  CHECK([(id<Kinds>)[Early make] depth] == 7);
}

@interface Failing : Root
@end

@implementation Failing
+ (void)initialize {
  class_addMethod([Early class], sel_registerName("addedBeforeTheThrow"), (IMP)seven, "q@:");
  @throw self;
}
@end

TEST(an_older_scope_catches_up_with_an_initialize_that_threw) {
  GRAFT_SCOPE(scope);
  on_threads(1, ^(int index) {
    @try {
      [Failing class];
      CHECK(false);
    } @catch (id thrown) {
      CHECK(thrown == [Failing class]);
    }
  });
  [Failing class];
  CHECK(class_respondsToSelector([Early class], sel_registerName("addedBeforeTheThrow")));
}

static atomic_int fork_stage;
static pid_t parent;

@interface Interrupted : Root
@end

@implementation Interrupted
+ (void)initialize {
  if (getpid() != parent) {
    fputs("initialised again\n", stderr);
    abort();
  }
  fork_stage = 1;
  while (fork_stage != 2) sched_yield();
}
@end

TEST(a_forked_child_runs_the_initialize_that_the_fork_interrupted) {
  parent = getpid();
  on_threads(2, ^(int index) {
    if (index == 0) {
      [Interrupted class];
      return;
    }
    while (fork_stage != 1) sched_yield();
    CHECK(aborts("initialised again", ^{
      [Interrupted class];
    }));
    fork_stage = 2;
  });
}

#ifdef __x86_64__
typedef float Eight __attribute__((vector_size(32)));

__attribute__((target("avx"))) static float last_of(id self, SEL selector, Eight values) {
  return self != nil && selector != NULL ? values[7] : 0;
}
__attribute__((target("avx"))) static void clear_vectors(void) { __asm__ volatile("vzeroall"); }
__attribute__((target("avx"))) static float send_eight(id receiver) {
  return ((float (*)(id, SEL, Eight))objc_msgSend)(receiver, @selector(depth),
                                                   (Eight){1, 2, 3, 4, 5, 6, 7, 8});
}

TEST(a_first_send_keeps_whole_avx_arguments) {
  if (!__builtin_cpu_supports("avx")) return;
  Class cls = objc_allocateClassPair([Root class], "Vectors", 0);
  class_addMethod(object_getClass(cls), @selector(initialize), (IMP)clear_vectors, "v@:");
  class_addMethod(object_getClass(cls), @selector(depth), (IMP)last_of, "f@:");
  CHECK(send_eight(cls) == 8 && send_eight(cls) == 8);
}
#endif
