// A send to a class that is newer than the scope's view runs at a version that has the class.
#include <objc/message.h>
#include <stdarg.h>

#include "tests/objc/harness.h"

typedef struct {
  long values[5];
} LongArray;

typedef struct {
  long integer;
  double real;
} RegisterPair;

/// Its methods are sent to subclasses that another thread adds while a scope is open.
@interface VersionProbe : Root {
 @public
  __unsafe_unretained id forwardingTarget;
}
@end

static uint64_t dealloc_view;

@implementation VersionProbe
- (uint64_t)getView {
  return graft_currentView();
}
+ (uint64_t)getClassView {
  return graft_currentView();
}
- (double)sumPairs:(int)count, ... {
  va_list arguments;
  va_start(arguments, count);
  double sum = 0;
  for (int index = 0; index < count; ++index) {
    sum += (double)va_arg(arguments, long);
    sum += va_arg(arguments, double);
  }
  va_end(arguments);
  return sum;
}
- (LongArray)appendViewTo:(LongArray)array {
  array.values[4] = (long)graft_currentView();
  return array;
}
- (RegisterPair)getPair {
  return (RegisterPair){3, 0.5};
}
- (long double)halveLongDouble:(long double)value {
  return value / 2;
}
- (void)runBlock:(void (^)(void))block {
  block();
}
- (id)forwardingTargetForSelector:(SEL)selector {
  return forwardingTarget;
}
- (void)dealloc {
  dealloc_view = graft_currentView();
  SUPER_DEALLOC();
}
@end

@interface VersionProbe (Added)
- (uint64_t)getAddedView;
@end

static uint64_t get_added_view(id self __attribute__((unused)),
                               SEL selector __attribute__((unused))) {
  return graft_currentView();
}

/// The caller is in a scope, whose view then lacks the class.
static Class add_newer_class(const char* name) {
  __block Class cls;
  on_threads(1, ^(int index) {
    cls = objc_allocateClassPair([VersionProbe class], name, 0);
    class_addMethod(cls, @selector(getAddedView), (IMP)get_added_view, "Q@:");
    [cls class];
  });
  return cls;
}

TEST(a_newer_class_does_not_move_the_view) {
  VersionProbe* older = [VersionProbe make];
  GRAFT_SCOPE(scope);
  const uint64_t view = graft_currentView();
  Class cls = add_newer_class("NewerForView");
  VersionProbe* newer = [cls make];
  const uint64_t newer_view = [newer getView];
  CHECK(newer_view > view && [cls getClassView] == newer_view);
  [newer runBlock:^{
    CHECK([older getView] == newer_view);
  }];
  CHECK(class_respondsToSelector(cls, @selector(getAddedView)));
  CHECK(class_getInstanceMethod(cls, @selector(getAddedView)) != NULL);
  CHECK(class_getMethodImplementation(cls, @selector(getAddedView)) == (IMP)get_added_view);
  const IMP imp = objc_msg_lookup(newer, @selector(getView));
  CHECK(((uint64_t (*)(id, SEL))imp)(newer, @selector(getView)) == newer_view);
  older->forwardingTarget = newer;
  CHECK([older getAddedView] == newer_view);
  dealloc_view = 0;
  @autoreleasepool {
    [cls make];
  }
  CHECK(dealloc_view == newer_view);
  CHECK([older getView] == view && graft_currentView() == view);
}

TEST(a_newer_class_gets_every_kind_of_argument_and_result) {
  [VersionProbe class];
  GRAFT_SCOPE(scope);
  const uint64_t view = graft_currentView();
  VersionProbe* newer = [add_newer_class("NewerForArguments") make];
  CHECK([newer sumPairs:9, 1L, 0.5, 2L, 0.5, 3L, 0.5, 4L, 0.5, 5L, 0.5, 6L, 0.5, 7L, 0.5, 8L, 0.5,
                        9L, 0.5] == 49.5);
  const LongArray array = [newer appendViewTo:(LongArray){{1, 2, 3, 4, 0}}];
  CHECK(array.values[0] == 1 && array.values[3] == 4 && (uint64_t)array.values[4] > view);
  const RegisterPair pair = [newer getPair];
  CHECK(pair.integer == 3 && pair.real == 0.5);
  CHECK([newer halveLongDouble:5] == 2.5L);
  CHECK(graft_currentView() == view);
}

TEST(an_exception_from_a_newer_class_restores_the_view) {
  [VersionProbe class];
  GRAFT_SCOPE(scope);
  const uint64_t view = graft_currentView();
  VersionProbe* newer = [add_newer_class("NewerForExceptions") make];
  uint64_t handler_view = 0;
  @try {
    [newer runBlock:^{
      @throw newer;
    }];
  } @catch (VersionProbe* thrown) {
    CHECK(thrown == newer);
    handler_view = graft_currentView();
  }
  CHECK(handler_view == view);
  CHECK(throws_error("unrecognised selector", ^{
    SEL selector = sel_registerName("absentFromTheProbe");
    objc_msg_lookup(newer, selector)(newer, selector);
  }));
  CHECK(graft_currentView() == view);
}
