#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/objc/harness.h"

@protocol Named
- (long)number;
@optional
+ (id)optional:(void (^)(int))block;
@property(readonly) int size;
@end

@protocol Titled <Named>
@end

typedef struct {
  float x, y, z;
} Point;

@interface Shape : Root {
 @public
  char tag;
  id name;
  struct {
    _Alignas(64) long word;
  } aligned;
  unsigned low : 3, high : 9;
}
@property(copy) id label;
@property Point centre;
- (long)number;
- (long)other;
@end

@implementation Shape
- (long)number {
  return 1;
}
- (long)other {
  return 2;
}
@end

@interface Square : Shape <Titled> {
 @public
  short side;
}
@end

@implementation Square
@end

@compatibility_alias Box Square;

static long nine(id self, SEL selector) { return self != nil && selector != NULL ? 9 : 0; }

TEST(classes_are_found_by_name_and_alias) {
  CHECK(objc_getClass("Square") == [Square class] && objc_getClass("Box") == [Square class]);
  CHECK(objc_getClass("Missing") == nil && objc_getClass("") == nil && objc_getClass(NULL) == nil);
  Class meta = objc_getMetaClass("Root");
  CHECK(class_isMetaClass(meta) && class_getSuperclass(meta) == [Root class]);
  CHECK(object_getClass(objc_getMetaClass("Square")) == meta);
  CHECK(aborts("\"Missing\"", ^{
    objc_getRequiredClass("Missing");
  }));
}

TEST(a_selector_is_its_name) {
  char name[] = "number";
  CHECK(sel_isEqual(sel_registerName(name), @selector(number)));
  name[0] = 'l';
  CHECK_TEXT(sel_getName(sel_registerName(name)), "lumber");
  CHECK(warns("control character", ^{
    CHECK(sel_registerName("a\nb") == NULL);
  }));
}

TEST(instance_variables_are_aligned_and_apart) {
  Square* square = [Square make];
  CHECK((uintptr_t)&square->aligned % 64 == 0);
  square->high = 511;
  square->side = -1;
  square->low = 5;
  CHECK(square->high == 511 && square->side == -1 && square->low == 5 && square->tag == 0);
  Ivar high = class_getInstanceVariable([Square class], "high");
  CHECK(ivar_getOffset(class_getInstanceVariable([Square class], "_label")) >=
        ivar_getOffset(high) + (ptrdiff_t)sizeof(unsigned));
  Ivar side = class_getInstanceVariable([Square class], "side");
  CHECK((ptrdiff_t)&square->side - (ptrdiff_t)square == ivar_getOffset(side));
  CHECK_TEXT(ivar_getTypeEncoding(side), "s");
  object_setIvar(square, class_getInstanceVariable([Square class], "name"), square);
  CHECK(square->name == square);
  square->name = nil;
}

TEST(a_class_pair_is_made_used_and_disposed_of) {
  Class made = objc_allocateClassPair([Shape class], "Made", 0);
  CHECK(objc_allocateClassPair([Shape class], "Made", 0) == Nil);
  CHECK(class_addIvar(made, "extra", sizeof(long), 3, "q") &&
        !class_addIvar(made, "tag", 1, 0, "c"));
  CHECK(class_addMethod(made, @selector(number), (IMP)nine, "q@:"));
  CHECK(!class_addMethod(made, @selector(number), (IMP)nine, "q@:"));
  @autoreleasepool {
    Shape* shape = [made make];
    CHECK([shape number] == 9 && objc_lookUpClass("Made") == Nil);
    CHECK(!class_addIvar(made, "late", 1, 0, "c"));
    objc_registerClassPair(made);
    CHECK(objc_lookUpClass("Made") == made);
    CHECK(object_setClass(shape, [Shape class]) == made && [shape number] == 1);
  }
  Class heir = objc_allocateClassPair(made, "MadeHeir", 0);
  objc_registerClassPair(heir);
  CHECK(warns("subclass \"MadeHeir\"", ^{
    objc_disposeClassPair(made);
  }));
  objc_disposeClassPair(heir);
  GRAFT_SCOPE(keeps_its_caches);
  CHECK(class_respondsToSelector(made, @selector(other)));
  objc_disposeClassPair(made);
  CHECK(objc_lookUpClass("Made") == Nil && !class_respondsToSelector(made, @selector(other)));
  CHECK(class_getInstanceMethod(made, @selector(other)) == NULL &&
        class_copyMethodList(made, NULL) == NULL);
  CHECK(class_getMethodImplementation(made, @selector(other)) == NULL &&
        !class_addMethod(made, @selector(other), (IMP)nine, "q@:"));
  CHECK(warns("disposed of", ^{
    CHECK(class_createInstance(made, 0) == nil);
  }));
  objc_registerClassPair(objc_allocateClassPair([Root class], "Made", 0));
  CHECK(!class_respondsToSelector(objc_lookUpClass("Made"), @selector(number)));
}

TEST(a_swap_is_seen_by_classes_that_have_been_messaged) {
  Square* square = [Square make];
  Method number = class_getInstanceMethod([Square class], @selector(number));
  Method other = class_getInstanceMethod([Shape class], @selector(other));
  CHECK([square number] == 1 && [square other] == 2);
  method_exchangeImplementations(number, other);
  CHECK([square number] == 2 && [square other] == 1);
  method_exchangeImplementations(number, other);
  const IMP original = class_replaceMethod([Shape class], @selector(number), (IMP)nine, "q@:");
  CHECK([square number] == 9 && method_getImplementation(number) == (IMP)nine);
  CHECK(method_setImplementation(number, original) == (IMP)nine && [square number] == 1);
  CHECK(class_getInstanceMethod([Square class], @selector(number)) == number);
}

TEST(a_class_moves_only_where_its_variables_fit) {
  Class mover = objc_allocateClassPair([Shape class], "Mover", 0);
  CHECK(class_respondsToSelector(mover, @selector(number)));
  CHECK(class_setSuperclass(mover, [Root class]) == [Shape class]);
  CHECK(!class_respondsToSelector(mover, @selector(number)));
  CHECK(warns("cannot move", ^{
    CHECK(class_setSuperclass(mover, [Shape class]) == Nil);
  }));
  CHECK(warns("cannot move", ^{
    CHECK(class_setSuperclass([Shape class], [Square class]) == Nil);
  }));
}

TEST(a_method_gives_its_types) {
  Method setter = class_getInstanceMethod([Shape class], @selector(setCentre:));
  char type[32];
  method_getArgumentType(setter, 2, type, sizeof type);
  CHECK(method_getNumberOfArguments(setter) == 3);
  CHECK_TEXT(type, @encode(Point));
  CHECK(objc_sizeof_type(type) == sizeof(Point) && objc_alignof_type(type) == _Alignof(Point));
  CHECK(objc_sizeof_type("{open=ii") == 0 && objc_sizeof_type("[99999999999i]") == 0);
}

TEST(protocols_and_properties_are_listed) {
  CHECK(objc_getProtocol("Named") == @protocol(Named));
  CHECK(class_conformsToProtocol([Square class], @protocol(Named)));
  CHECK(!class_conformsToProtocol([Shape class], @protocol(Named)));
  CHECK_TEXT(protocol_getMethodDescription(@protocol(Titled), @selector(number), YES, YES).types,
             "q16@0:8");
  CHECK(protocol_getMethodDescription(@protocol(Named), @selector(optional:), YES, NO).name ==
        NULL);
  CHECK(protocol_getMethodDescription(@protocol(Named), @selector(optional:), NO, NO).name != NULL);
  CHECK(protocol_getProperty(@protocol(Titled), "size", NO, YES) != NULL);

  Protocol* made = objc_allocateProtocol("MadeProtocol");
  protocol_addProtocol(made, @protocol(Named));
  objc_registerProtocol(made);
  CHECK(class_addProtocol([Shape class], made) && !class_addProtocol([Shape class], made));
  CHECK(class_conformsToProtocol([Shape class], @protocol(Named)));

  CHECK_TEXT(property_getAttributes(class_getProperty([Square class], "label")), "T@,C,V_label");
  const objc_property_attribute_t attributes[] = {{"N", ""}, {"T", "{pair<int, int>=ii}"}};
  CHECK(class_addProperty([Square class], "pair", attributes, 2));
  char* type = property_copyAttributeValue(class_getProperty([Square class], "pair"), "T");
  CHECK_TEXT(type, "{pair<int, int>=ii}");
  free(type);
}

@interface Root (FromBlocks)
- (Point)scaled:(Point)point by:(char)factor;
@end

TEST(a_block_becomes_a_method) {
  PRECISE Shape* captured = [Shape make];
  Class cls = objc_allocateClassPair([Root class], "WithBlock", 0);
  const IMP imp = imp_implementationWithBlock(^(id self, Point point, char factor) {
    CHECK(object_getClass(self) == cls && [captured other] == 2);
    const float by = factor;
    return (Point){point.x * by, point.y * by, point.z * by};
  });
  class_addMethod(cls, @selector(scaled:by:), imp, "{?=fff}@:{?=fff}c");
  CHECK([(Root*)[cls make] scaled:(Point){1, 2, 3} by:-2].z == -6);
  CHECK(imp_getBlock(imp) != nil && imp_removeBlock(imp) && !imp_removeBlock(imp));
  settle();
  CHECK(imp_getBlock(imp) == nil && throws_error("-[WithBlock scaled:by:]: its block", ^{
          [(Root*)[cls make] scaled:(Point){1, 2, 3} by:1];
        }));
}

TEST(a_block_that_takes_a_vector_is_refused) {
  typedef float Four __attribute__((vector_size(16)));
  CHECK(warns("a vector", ^{
    CHECK(imp_implementationWithBlock(^(id self, Four values) {
            return values[3];
          }) == NULL);
  }));
  typedef struct {
    Four values;
    int count;
  } Batch;
  CHECK(warns("a vector", ^{
    CHECK(imp_implementationWithBlock(^(id self, Batch batch) {
            return batch.count;
          }) == NULL);
  }));
}

TEST(the_place_of_a_vector_is_not_given_as_a_type) {
  Class cls = objc_allocateClassPair([Root class], "WithVector", 0);
  class_addMethod(
      cls, @selector(other),
      method_getImplementation(class_getInstanceMethod([Shape class], @selector(other))),
      "v40@0:816i32i36");
  CHECK(method_copyArgumentType(class_getInstanceMethod(cls, @selector(other)), 2) == NULL);
  objc_disposeClassPair(cls);
}

// More of them than the runtime has ready-made entry points, so libffi makes the last ones.
TEST(every_block_method_gets_its_arguments_and_gives_its_result) {
  typedef float (*Mixed)(id, SEL, int, float, long, double, int, double, float);
  typedef double (*Many)(id, SEL, double, double, double, double, double);
  Shape* shape = [Shape make];
  const IMP many =
      imp_implementationWithBlock(^(id self, double a, double b, double c, double d, double e) {
        return a + b + c + d + e;
      });
  CHECK(((Many)many)(shape, NULL, 1, 2, 4, 8, 16) == 31 && imp_removeBlock(many));
  for (int index = 0; index < 2100; ++index) {
    const IMP mixed = imp_implementationWithBlock(^(id self, int a, float b, long c, double d,
                                                    int e, double f, float g) {
      CHECK(self == shape && a == -1 && b == 2.5F && c == 1L << 40 && d == 4 && e == -5 && f == 6);
      return g + (float)index;
    });
    CHECK(((Mixed)mixed)(shape, NULL, -1, 2.5F, 1L << 40, 4, -5, 6, 0.5F) == (float)index + 0.5F);
    CHECK(imp_removeBlock(mixed));
  }
  settle();
}

TEST(a_removed_block_lasts_for_the_scopes_that_have_its_method) {
  Shape* shape = [Shape make];
  Method method = class_getInstanceMethod([Shape class], @selector(other));
  const long captured = [shape number] + 6;
  const IMP block = imp_implementationWithBlock(^{
    return captured;
  });
  const IMP original = method_setImplementation(method, block);
  GRAFT_SCOPE(scope);
  on_threads(1, ^(int index) {
    CHECK(imp_removeBlock(method_setImplementation(method, original)));
    CHECK(imp_implementationWithBlock(^{
            return 8L;
          }) != block);
  });
  CHECK([shape other] == 7);
}

/// Its block is the only owner of an instance of `cls`, and calls `first` before it uses that.
static IMP owning_imp(Class cls, void (^first)(void)) {
  @autoreleasepool {
    Shape* captured = [cls make];
    return imp_implementationWithBlock(^{
      if (first != nil) first();
      return [captured number] + 6;
    });
  }
}

TEST(a_removed_block_is_safe_for_sends_outside_any_scope) {
  Method method = class_getInstanceMethod([Shape class], @selector(other));
  const IMP original = method_getImplementation(method);
  Class heir = objc_allocateClassPair([Shape class], "OverOther", 0);
  class_addMethod(heir, @selector(other), (IMP)nine, "q@:");
  PRECISE Shape* shape = [Shape make];
  PRECISE Shape* overriding = [heir make];
  const long before = live_objects();

  const IMP once = owning_imp([Shape class], ^{
    CHECK(imp_removeBlock(method_setImplementation(method, original)));
    settle();
    CHECK(live_objects() == before + 1);
  });
  method_setImplementation(method, once);
  CHECK([shape other] == 7 && live_objects() == before);
  // As a send to super would, that was held up after its look-up.
  CHECK(((long (*)(id, SEL))once)(overriding, @selector(other)) == 2);

  __block atomic_bool done = false;
  on_threads(3, ^(int thread) {
    for (int round = 0; thread == 0 && round < 20; ++round) {
      method_setImplementation(method, owning_imp([Shape class], nil));
      CHECK(imp_removeBlock(method_setImplementation(method, original)));
    }
    if (thread == 0) done = true;
    while (!done) CHECK([shape other] % 5 == 2);
  });
  settle();
}

static atomic_int lingering_stage;

@interface Lingering : Shape
@end

@implementation Lingering
- (void)dealloc {
  lingering_stage = 1;
  while (lingering_stage != 2) sched_yield();
  SUPER_DEALLOC();
}
@end

TEST(removing_a_block_does_not_wait_for_another_s_release) {
  on_threads(2, ^(int index) {
    while (index == 1 && lingering_stage != 1) sched_yield();
    CHECK(imp_removeBlock(owning_imp(objc_lookUpClass(index == 0 ? "Lingering" : "Shape"), nil)));
    if (index == 1) lingering_stage = 2;
  });
  settle();
}

OBJC_ROOT_CLASS
@interface Trivial {
  Class isa;
}
@end

@implementation Trivial
+ (void)_TrivialAllocInit {
}
+ (id)alloc {
  return class_createInstance(self, 0);
}
- (id)init {
  return self;
}
- (void)_TrivialDealloc {
}
@end

extern void* create(Class, size_t) __asm__("class_createInstance");
extern void release(void*) __asm__("objc_release");

static int initialized;

static void* count_init(void* self, SEL selector) {
  initialized += selector != NULL;
  return self;
}

/// As a recent clang compiles [[Trivial alloc] init] without ARC.
static void make_trivial(void) {
  extern void* alloc_init(Class) __asm__("objc_alloc_init");
  release(alloc_init(objc_lookUpClass("Trivial")));
}

TEST(a_scope_skips_init_only_if_that_is_trivial_in_its_own_view) {
  Method init = class_getInstanceMethod(objc_lookUpClass("Trivial"), @selector(init));
  const IMP trivial = method_setImplementation(init, (IMP)count_init);
  GRAFT_SCOPE(scope);
  on_threads(1, ^(int index) {
    method_setImplementation(init, trivial);
    make_trivial();
  });
  make_trivial();
  CHECK(initialized == 1);
}

static void* no_object(void* self, SEL selector) { return selector != NULL ? NULL : self; }

@interface Unwilling : Trivial
@end

@implementation Unwilling
+ (void)initialize {
  class_addMethod(object_getClass(self), @selector(alloc), (IMP)no_object, "@@:");
}
@end

TEST(the_first_alloc_is_the_one_that_initialize_leaves) {
  extern void* allocate(Class) __asm__("objc_alloc");
  CHECK(allocate(objc_lookUpClass("Unwilling")) == NULL);
}

static int deallocs;

static void count_dealloc(void* self, SEL selector) {
  extern void* dispose(void*) __asm__("object_dispose");
  deallocs += selector != NULL;
  dispose(self);
}

static void add_dealloc(Class cls) {
  CHECK(class_addMethod(cls, sel_registerName("dealloc"), (IMP)count_dealloc, "v@:"));
}

static int deallocs_in_two_lives(const char* class_name) {
  deallocs = 0;
  release(create(objc_lookUpClass(class_name), 0));
  release(create(objc_lookUpClass(class_name), 0));
  return deallocs;
}

@interface Tidy : Trivial
@end

@implementation Tidy
+ (void)initialize {
  add_dealloc(self);
}
@end

TEST(the_first_dealloc_is_the_one_that_initialize_leaves) {
  CHECK(deallocs_in_two_lives("Tidy") == 2);
}

OBJC_ROOT_CLASS
@interface Marked {
  Class isa;
}
@end

@implementation Marked
- (void)_TrivialDealloc {
}
@end

TEST(a_marker_does_not_cover_a_method_that_is_added_later) {
  CHECK(deallocs_in_two_lives("Marked") == 0);
  add_dealloc(objc_lookUpClass("Marked"));
  CHECK(deallocs_in_two_lives("Marked") == 2);
}

static SEL numbered(int thread, int index) {
  char name[32];
  snprintf(name, sizeof name, "added%d_%d", thread, index);
  return sel_registerName(name);
}

TEST(methods_that_threads_add_to_one_class_all_arrive) {
  enum { threads = 4, each = 60 };
  Class cls = objc_allocateClassPair([Shape class], "Crowded", 0);
  Shape* shape = [cls make];
  on_threads(threads, ^(int thread) {
    for (int index = 0; index < each; ++index) {
      SEL selector = numbered(thread, index);
      CHECK(!class_respondsToSelector(cls, selector) &&
            class_addMethod(cls, selector, (IMP)nine, "q@:"));
      CHECK(((long (*)(id, SEL))objc_msgSend)(shape, selector) == 9 && [shape other] == 2);
    }
  });
  unsigned count = 0;
  free((void*)class_copyMethodList(cls, &count));
  CHECK(count == threads * each);
}

TEST(a_scope_never_sees_half_of_an_exchange) {
  Shape* shape = [Square make];
  __block atomic_bool done = false;
  on_threads(3, ^(int thread) {
    for (int round = 0; thread == 0 && round < 400; ++round) {
      method_exchangeImplementations(class_getInstanceMethod([Shape class], @selector(number)),
                                     class_getInstanceMethod([Shape class], @selector(other)));
    }
    if (thread == 0) done = true;
    while (!done) {
      const long unscoped = [shape number];
      CHECK(unscoped == 1 || unscoped == 2);
      GRAFT_SCOPE(scope);
      CHECK([shape number] + [shape other] == 3);
    }
  });
}
