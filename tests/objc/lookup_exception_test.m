// Clang compiles a look-up as a call that cannot throw. Whatever fails in one must still reach the
// sender's own handlers and cleanups.
#include <objc/hooks.h>
#include <objc/objc-sync.h>

#include "tests/objc/harness.h"

typedef struct {
  long values[5];
} MemoryResult;

typedef enum { no_failure, in_resolver, in_forwarding_target, in_complaint } FailurePoint;
typedef enum { returns_void, returns_structure, returns_long_double, convention_count } Convention;

static FailurePoint failure_point;

@interface ThrowingBase : Root
@end

@interface ThrowingBase (Absent)
- (void)absentVoid;
- (MemoryResult)absentStructure;
- (long double)absentLongDouble;
@end

@implementation ThrowingBase
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  if (failure_point == in_resolver) @throw self;
  return NO;
}
- (id)forwardingTargetForSelector:(SEL)selector {
  if (failure_point == in_forwarding_target) @throw self;
  return nil;
}
- (void)doesNotRecognizeSelector:(SEL)selector {
  CHECK(strncmp(sel_getName(selector), "absent", strlen("absent")) == 0);
  if (failure_point == in_complaint) @throw self;
}
@end

@interface SuperSender : ThrowingBase
@end

// The sends are in the method that has the handler: a callee's frame would hide the fault.
#define SEND_ABSENT(receiver, convention)                            \
  if ((convention) == returns_void) [receiver absentVoid];           \
  if ((convention) == returns_structure) [receiver absentStructure]; \
  if ((convention) == returns_long_double) [receiver absentLongDouble]

@implementation SuperSender
/// The thrown object, or nil for a C++ exception.
- (id)catchFromSuper:(bool)is_super convention:(Convention)convention {
  @try {
    @synchronized(self) {
      if (is_super) {
        SEND_ABSENT(super, convention);
      } else {
        SEND_ABSENT(self, convention);
      }
    }
  } @catch (id thrown) {
    return thrown;
  } @catch (...) {
    return nil;
  }
  CHECK(false);
  return nil;
}
@end

static void check_every_send_throws(SuperSender* sender, id expected) {
  for (Convention convention = 0; convention < convention_count; ++convention) {
    CHECK([sender catchFromSuper:true convention:convention] == expected);
    CHECK([sender catchFromSuper:false convention:convention] == expected);
    CHECK(objc_sync_exit(sender) == OBJC_SYNC_NOT_OWNING_THREAD_ERROR);
  }
}

TEST(an_unrecognised_message_reaches_the_sender_s_handler) {
  SuperSender* sender = [SuperSender make];
  check_every_send_throws(sender, nil);
  failure_point = in_complaint;
  check_every_send_throws(sender, sender);
  failure_point = no_failure;
}

TEST(an_exception_from_a_resolver_reaches_the_sender_s_handler) {
  SuperSender* sender = [SuperSender make];
  failure_point = in_resolver;
  for (Convention convention = 0; convention < convention_count; ++convention) {
    CHECK([sender catchFromSuper:true convention:convention] == [ThrowingBase class]);
    CHECK([sender catchFromSuper:false convention:convention] == [SuperSender class]);
  }
  failure_point = no_failure;
}

static id throw_from_proxy_hook(id receiver, SEL selector __attribute__((unused))) {
  @throw receiver;
}
static IMP throw_from_forward_hook(id receiver, SEL selector __attribute__((unused))) {
  @throw receiver;
}

TEST(an_exception_from_forwarding_reaches_the_sender_s_handler) {
  SuperSender* sender = [SuperSender make];
  failure_point = in_forwarding_target;
  check_every_send_throws(sender, sender);
  failure_point = no_failure;
  objc_proxy_lookup = throw_from_proxy_hook;
  check_every_send_throws(sender, sender);
  objc_proxy_lookup = NULL;
  __objc_msg_forward2 = throw_from_forward_hook;
  check_every_send_throws(sender, sender);
  __objc_msg_forward2 = NULL;
}

static void throw_from_initialize(id cls, SEL selector __attribute__((unused))) { @throw cls; }

/// Its +initialize has not run, and throws.
static Class add_class_with_throwing_initialize(const char* name) {
  Class cls = objc_allocateClassPair([Root class], name, 0);
  class_addMethod(object_getClass(cls), @selector(initialize), (IMP)throw_from_initialize, "v@:");
  return cls;
}

static bool throws_object(IMP imp, id receiver, SEL selector) {
  @try {
    ((void (*)(id, SEL))imp)(receiver, selector);
  } @catch (id thrown) {
    return thrown == receiver;
  }
  return false;
}

TEST(every_look_up_leaves_an_exception_from_initialize_to_its_imp) {
  SEL selector = @selector(class);
  __unsafe_unretained id cls = add_class_with_throwing_initialize("ThrowsInLookup");
  CHECK(throws_object(objc_msg_lookup(cls, selector), cls, selector));

  cls = add_class_with_throwing_initialize("ThrowsInSenderLookup");
  CHECK(throws_object(objc_msg_lookup_sender(&cls, selector, nil)->method, cls, selector));

  cls = add_class_with_throwing_initialize("ThrowsInSuperLookup");
  struct objc_super super = {cls, object_getClass(cls)};
  const IMP imp = objc_msg_lookup_super(&super, selector);
  CHECK(throws_object(imp, cls, selector));
  CHECK(throws_error("look the method up again", ^{
    throws_object(imp, cls, selector);
  }));
}
