#include <objc/objc-exception.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/objc/harness.h"

@interface Failure : Root
@end
@implementation Failure
@end

@interface Timeout : Failure
@end
@implementation Timeout
@end

static __attribute__((noinline)) void throw_object(id object) { @throw object; }

static int handler_for(id object) {
  @try {
    throw_object(object);
  } @catch (Timeout* timeout) {
    return timeout == object ? 1 : -1;
  } @catch (Failure* failure) {
    return failure == object ? 2 : -1;
  } @catch (id anything) {
    return anything == object ? 3 : -1;
  }
  return 0;
}

TEST(the_first_handler_of_the_object_s_class_takes_it) {
  CHECK(handler_for([Timeout make]) == 1 && handler_for([Failure make]) == 2);
  CHECK(handler_for([Root make]) == 3 && handler_for(nil) == 3 && handler_for(@"tagged") == 3);
}

static void pass_through(int* steps, void (^work)(void)) {
  @try {
    @try {
      work();
    } @catch (Timeout* timeout) {
      *steps = -100;
    } @catch (...) {
      CHECK(handler_for([Timeout make]) == 1);
      ++*steps;
      @throw;
    }
  } @finally {
    ++*steps;
  }
}

TEST(finally_runs_and_a_rethrow_goes_on) {
  __block int steps = 0;
  Failure* failure = [Failure make];
  @try {
    pass_through(&steps, ^{
      throw_object(failure);
    });
  } @catch (Failure* caught) {
    steps += caught == failure;
  }
  CHECK(steps == 3);
}

TEST(a_cpp_exception_passes_through_handlers_and_finally) {
  __block int steps = 0;
  CHECK(throws_error("enumerated", ^{
    pass_through(&steps, ^{
      objc_enumerationMutation(nil);
    });
  }));
  CHECK(steps == 2);
}

TEST(an_exception_outlives_the_scope_that_it_leaves) {
  @try {
    GRAFT_SCOPE(scope);
    @synchronized([Failure class]) {
      throw_object([Failure make]);
    }
  } @catch (Failure* caught) {
    CHECK(object_getClass(caught) == [Failure class] && graft_currentView() == 0);
  }
  on_threads(1, ^(int index) {
    @synchronized([Failure class]) {
      CHECK(index == 0);
    }
  });
}

static void* exit_inside_try(void* steps) {
  @try {
    pthread_exit(NULL);
  } @finally {
    ++*(int*)steps;
  }
}

TEST(finally_runs_when_a_thread_exits) {
  int steps = 0;
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, exit_inside_try, &steps) == 0 &&
        pthread_join(thread, NULL) == 0);
  CHECK(steps == 1);
}

static void report(id object) {
  fprintf(stderr, "nobody caught a %s\n", object_getClassName(object));
}

TEST(an_uncaught_exception_reaches_the_handler_and_stops_the_program) {
  CHECK(aborts("Timeout", ^{
    throw_object([Timeout make]);
  }));
  CHECK(aborts("nobody caught a Timeout", ^{
    objc_setUncaughtExceptionHandler(report);
    throw_object([Timeout make]);
  }));
}
