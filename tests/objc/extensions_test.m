#include "tests/objc/harness.h"

@protocol Voiced
@optional
- (long)voice;
- (long)pitch;
+ (long)voice;
@end

OBJC_ROOT_CLASS
@interface Voiced <Voiced>
@end

@implementation Voiced
- (long)voice {
  return 2;
}
+ (long)voice {
  return 20;
}
@end

@implementation Voiced (Pitched)
- (long)pitch {
  return 5;
}
@end

@interface Animal : Root
- (long)voice;
- (long)legs;
@end

@implementation Animal
- (long)voice {
  return 1;
}
- (long)legs {
  return 4;
}
@end

@interface Bird : Animal <Voiced>
@end

@implementation Bird
- (long)voice {
  return ([super voice] * 10) + GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL));
}
- (long)wings {
  return GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL));
}
@end

@implementation Bird (Standing)
- (long)legs {
  return GRAFT_CALL_OVERRIDDEN(long (*)(id, SEL)) / 2;
}
@end

TEST(a_protocol_class_comes_between_its_adopter_and_the_superclass) {
  CHECK(graft_isProtocolClass(objc_lookUpClass("Voiced")) && !graft_isProtocolClass([Bird class]));
  Bird* bird = [Bird make];
  CHECK([bird voice] == 22 && [Bird voice] == 20 && [bird pitch] == 5 && [bird legs] == 2);
  CHECK(throws_error("nothing is under it", ^{
    [bird wings];
  }));

  Class fish = objc_allocateClassPair([Animal class], "Fish", 0);
  Animal* one = [fish make];
  CHECK([one voice] == 1 && class_addProtocol(fish, @protocol(Voiced)) && [one voice] == 2);
}

@interface Parrot : Bird
@end

@implementation Parrot
- (long)voice {
  return [super voice] + 100;
}
@end

TEST(super_reaches_only_the_protocol_classes_of_its_caller) {
  for (int round = 0; round < 2; ++round)
    CHECK([[Animal make] voice] == 1 && [[Parrot make] voice] == 122);
}

TEST(inheritance_flags_leave_parts_of_the_order_out) {
  Bird* bird = [Bird make];
  Class cls = [Bird class];
  CHECK(graft_setInheritance(cls, GRAFT_INHERIT_ALL - GRAFT_INHERIT_CATEGORIES) &&
        [bird legs] == 4);
  CHECK(graft_setInheritance(cls, GRAFT_INHERIT_ALL - GRAFT_INHERIT_PROTOCOL_CATEGORIES));
  CHECK(!class_respondsToSelector(cls, @selector(pitch)) && [bird voice] == 22);
  CHECK(graft_setInheritance(cls, GRAFT_INHERIT_SUPERCLASS) && [bird voice] == 11);
  CHECK(graft_setInheritance(cls, 0) && !class_respondsToSelector(cls, @selector(init)));
  CHECK(!graft_setInheritance(cls, 16) && graft_getInheritance(cls) == 0);
  CHECK(graft_setInheritance(cls, GRAFT_INHERIT_ALL) && [bird legs] == 2);
}

TEST(a_method_with_the_fatal_bit_hides_nothing) {
  Method legs = class_getInstanceMethod([Bird class], @selector(legs));
  Method wings = class_getInstanceMethod([Bird class], @selector(wings));
  const IMP imp = method_getImplementation(legs);
  CHECK(warns("-[Bird legs] would hide -[Animal legs]", ^{
    CHECK(!graft_setHiddenOverrideFatal(legs, YES));
  }));
  CHECK(graft_setHiddenOverrideFatal(wings, YES));
  CHECK(warns("-[Bird wings] would hide", ^{
    CHECK(!class_addMethod([Animal class], @selector(wings), imp, "q@:"));
  }));
  CHECK(graft_setHiddenOverrideFatal(wings, NO));
}

TEST(the_search_is_traced_and_the_classes_are_drawn) {
  Class fresh = objc_allocateClassPair([Bird class], "Traced", 0);
  graft_setSearchTrace(YES);
  CHECK(warns(
      "-[Traced legs]: found in a category of class \"Bird\", from patch \"Bird(Standing)\"", ^{
        [(Bird*)[fresh make] legs];
      }));
  graft_setSearchTrace(NO);
  char* graph = graft_copyGraph([Bird class]);
  CHECK(strstr(graph, "digraph") != NULL && strstr(graph, "Bird(Standing)") != NULL);
  free(graph);
}

// CTest runs this with and without GRAFT_CHECK_LEAKS=1.
TEST(the_leak_checker_lists_what_is_still_there) {
  const uint64_t mark = graft_leakMark();
  if (getenv("GRAFT_CHECK_LEAKS") == NULL) {  // NOLINT(concurrency-mt-unsafe): nothing sets one.
    CHECK(warns("GRAFT_CHECK_LEAKS", ^{
      CHECK(graft_copyLeakReport(mark, NULL) == NULL);
    }));
    return;
  }
  for (size_t held = 1, objects = 0; held < 3; ++held) {
    PRECISE Animal* kept = [Animal new];
    PRECISE Animal* other = held == 2 ? [Animal new] : nil;
    char* report = graft_copyLeakReport(mark, &objects);
    CHECK(objects == held && strstr(report, "Animal") != NULL && kept != other);
    free(report);
  }
  CHECK(aborts("double release", ^{
    void* object = (__bridge_retained void*)[Animal new];
    for (int count = 0; count < 2; ++count) (void)(__bridge_transfer id)object;
  }));
}
