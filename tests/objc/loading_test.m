#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/objc/cart.h"

int loads;
int eager_loads;

typedef struct {
  long first, second;
} Pair;

@implementation Cart {
  long unknown_to_subclasses[3];
}
- (instancetype)init {
  unknown_to_subclasses[0] = 1;
  return self;
}
- (long)total {
  return unknown_to_subclasses[0];
}
+ (long)limit {
  return 1;
}
- (Pair)pairFrom:(const int[2])numbers {
  return (Pair){numbers[0], numbers[1]};
}
- (long)totalAfter:(void (^)(void))meanwhile {
  return 1;
}
@end

@protocol Greeter
@end

OBJC_ROOT_CLASS
@interface Greeter <Greeter>
@end

@implementation Greeter
- (long)edition {
  return 77;
}
@end

static bool apply(const char* name) { return graft_applyPlugin(library(name), NULL, NO) != NO; }

static bool early_selector_aborts;

// It runs before this program's Objective-C is loaded.
__attribute__((constructor(200))) static void use_selector_before_load(void) {
  early_selector_aborts = aborts("selector \"total\" was used before its library's Objective-C", ^{
    sel_getName(@selector(total));
  });
}

TEST(a_selector_that_is_used_before_its_library_is_loaded_aborts_with_its_name) {
  CHECK(early_selector_aborts);
}

TEST(images_load_in_any_order) {
  Cart* cart = [objc_lookUpClass("EagerCart") make];
  CHECK([cart total] == 41);
  CHECK([cart total] == 41 && eager_loads == 1 && [cart edition] == 77);

  Class later = objc_allocateClassPair([Root class], "MadeLater", 0);
  objc_registerClassPair(later);
  CHECK([(id<Layered>)[later make] edition] == 6);
}

TEST(a_plugin_is_applied_replaced_and_removed_on_a_class_that_has_been_messaged) {
  Cart* cart = [Cart make];
  CHECK([cart total] == 1 && [Cart limit] == 1);
  CHECK(apply("sale.2") && [cart total] == 12 && [Cart limit] == 12);
  CHECK(class_conformsToProtocol([Cart class], objc_getProtocol("Marked")));
  id<Layered> old_helper = [cart helper];

  const int before = loads;
  CHECK(apply("tax") && [cart total] == 124 && loads == before + 1);
  CHECK(apply("sale.3") && [cart total] == 134 && [[cart helper] edition] == 3);
  CHECK(objc_lookUpClass("Helper") == object_getClass([cart helper]));
  CHECK(graft_removePatch("sale") && [cart total] == 14);
  CHECK(graft_removePatch("tax") && [cart total] == 1 && [Cart limit] == 1);
  CHECK(!class_respondsToSelector([Cart class], @selector(helper)) && [old_helper edition] == 2);
  CHECK(!class_conformsToProtocol([Cart class], objc_getProtocol("Marked")));

  CHECK(objc_lookUpClass("Helper") == Nil &&
        [(id<Layered>)[object_getClass(old_helper) make] edition] == 2);

  const int after = loads;
  CHECK(apply("sale.2") && objc_lookUpClass("Helper") == object_getClass(old_helper));
  CHECK(graft_removePatch("sale") && loads == after);
}

TEST(a_scope_keeps_its_class_s_protocols_while_a_plugin_comes_and_goes) {
  CHECK(apply("tax"));
  Protocol* marked = objc_getProtocol("Marked");
  static atomic_bool is_done;
  on_threads(3, ^(int index) {
    for (int round = 0; index == 0 && round < 50; ++round) {
      CHECK(graft_removePatch("tax") && !class_conformsToProtocol([Cart class], marked));
      CHECK(apply("tax") && class_conformsToProtocol([Cart class], marked));
    }
    if (index == 0) is_done = true;
    while (!is_done) {
      GRAFT_SCOPE(scope);
      const bool is_applied = [Cart limit] != 1;
      sched_yield();
      CHECK(class_conformsToProtocol([Cart class], marked) == is_applied);
    }
  });
  CHECK(graft_removePatch("tax"));
}

TEST(a_strict_load_refuses_an_override_and_names_both_owners) {
  CHECK(warns("tax.so\") overrides -[Cart total", ^{
    CHECK(!graft_applyPlugin(library("tax"), NULL, YES));
  }));
  CHECK([[Cart make] total] == 1);
}

TEST(the_commit_trace_lists_an_override_with_both_owners) {
  graft_setCommitTrace(YES);
  CHECK(warns("tax.so\") overrides -[Cart total] from patch \"objc-graft-test\"", ^{
    CHECK(apply("tax"));
  }));
  graft_setCommitTrace(NO);
  CHECK(graft_removePatch("tax"));
}

TEST(a_plugin_cannot_override_a_method_with_other_types) {
  CHECK(warns("-[Cart total] is Objective-C's \"d16@0:8\", but it would override", ^{
    CHECK(!apply("mistyped"));
  }));
  CHECK(warns("-[Cart pairFrom:] is Objective-C's", ^{
    CHECK(!apply("misshapen"));
  }));
  CHECK(warns("-[StrayCart total] is Objective-C's", ^{
    CHECK(!apply("stray"));
  }));
  CHECK([[Cart make] total] == 1);
}

TEST(a_plugin_may_respell_types_and_differ_from_its_own_classes) {
  CHECK(apply("respelt") && graft_removePatch("respelt"));
}

TEST(a_marker_does_not_cover_a_category_in_its_own_plugin) {
  CHECK(apply("marked"));
  const int before = loads;
  @autoreleasepool {
    CHECK(class_createInstance(objc_lookUpClass("OwnRoot"), 0) != nil);
  }
  CHECK(loads == before + 1 && graft_removePatch("marked"));
}

TEST(two_plugins_cannot_define_one_class) {
  CHECK(apply("sale.2"));
  CHECK(warns("\"Helper\" is already defined by patch \"sale\"", ^{
    CHECK(!apply("rival"));
  }));
  CHECK([[Cart make] total] == 12 && graft_removePatch("sale"));
}

TEST(a_class_is_not_defined_twice_under_other_names_or_behind_an_export) {
  CHECK(graft_applyPlugin(library("sale.2"), "one", NO));
  CHECK(warns("already defined by patch \"one\"", ^{
    CHECK(!graft_applyPlugin(library("sale.3"), "two", NO));
  }));
  CHECK(graft_removePatch("one"));
  CHECK(warns("\"Cart\" is already defined by the program", ^{
    CHECK(!apply("redefiner"));
  }));
  CHECK(warns("defines class \"Cart\" again", ^{
    dlopen(library("redefiner"), RTLD_NOW);
  }));
}

TEST(a_plugin_stays_while_another_method_has_its_implementation) {
  Cart* cart = [Cart make];
  CHECK(apply("swizzler") && [cart total] == 51);
  CHECK(warns("while -[Cart total] has its implementation", ^{
    CHECK(!graft_removePatch("swizzler"));
  }));
  CHECK(warns("-[Cart swizzledTotal] cannot go", ^{
    CHECK(!graft_applyPlugin(library("tax"), "swizzler", NO));
  }));
  CHECK([cart total] == 51);
  Method total = class_getInstanceMethod([Cart class], @selector(total));
  Method swizzled = class_getInstanceMethod([Cart class], sel_registerName("swizzledTotal"));
  method_exchangeImplementations(total, swizzled);

  Class borrower = objc_allocateClassPair([Cart class], "Borrower", 0);
  CHECK(class_addMethod(borrower, @selector(total), method_getImplementation(swizzled), "q@:"));
  CHECK(warns("while -[Borrower total] has", ^{
    CHECK(!graft_removePatch("swizzler"));
  }));
  objc_disposeClassPair(borrower);
  CHECK(graft_removePatch("swizzler") && [cart total] == 1);

  // As if the removal had come between the look-up of the methods and their exchange.
  CHECK(warns("-[Cart total] cannot have the implementation of -[Cart swizzledTotal]", ^{
    method_exchangeImplementations(total, swizzled);
  }));
  CHECK([cart total] == 1);
}

static atomic_int loading_stage;

// The first caller has the plugin loader's lock and wants the dynamic loader's. The second has
// that.
void while_loading(void) {
  const int stage = loading_stage++;
  if (stage == 0) {
    while (loading_stage == 1) sched_yield();
    CHECK(dlopen(library("caller"), RTLD_NOW) != NULL);
  } else if (stage == 1) {
    CHECK(warns("inside dlopen or dlclose while another thread", ^{
      CHECK(!apply("tax"));
    }));
    CHECK(aborts("this process was forked inside dlopen", ^{
      if (!apply("tax") && [[Cart make] total] == 1) abort();
    }));
  }
}

TEST(code_that_dlopen_runs_does_not_wait_for_another_thread_s_load) {
  on_threads(2, ^(int index) {
    while (loading_stage < index) sched_yield();
    CHECK(index == 0 ? apply("caller") : dlopen(library("caller"), RTLD_NOW) != NULL);
  });
  CHECK(loading_stage == 4 && graft_removePatch("caller") && graft_removePatch("Cart(Calling)"));
}

TEST(a_plugin_s_class_stays_while_it_has_a_subclass) {
  CHECK(apply("sale.2"));
  Class heir = objc_allocateClassPair(objc_lookUpClass("Helper"), "HelperHeir", 0);
  objc_registerClassPair(heir);
  CHECK(warns("subclass \"HelperHeir\"", ^{
    CHECK(!apply("sale.3"));
  }));
  CHECK(warns("subclass \"HelperHeir\"", ^{
    CHECK(!graft_removePatch("sale"));
  }));
  CHECK(apply("sale.2") && class_respondsToSelector(heir, @selector(edition)));
  objc_disposeClassPair(heir);
  CHECK(graft_removePatch("sale"));
}

TEST(a_class_cannot_move_under_a_removed_plugin_s_class) {
  CHECK(apply("sale.2"));
  Class removed = objc_lookUpClass("Helper");
  Class root = class_getSuperclass(removed);
  CHECK(graft_removePatch("sale"));
  Class mover = objc_allocateClassPair(root, "HelperMover", 0);
  objc_registerClassPair(mover);
  CHECK(warns("\"Helper\": it was removed", ^{
    CHECK(class_setSuperclass(mover, removed) == Nil);
  }));
  CHECK(class_getSuperclass(mover) == root);
  objc_disposeClassPair(mover);
}

TEST(a_method_whose_layer_has_gone_continues_below_it) {
  CHECK(apply("sale.2") && apply("tax"));
  CHECK([[Cart make] totalAfter:^{
          CHECK(graft_removePatch("tax"));
        }] == 124);
  CHECK(apply("tax"));
  // Not through "tax" again, which is above it.
  long (*sale)(id, SEL, id) = NULL;
  unsigned count = 0;
  Method* methods = class_copyMethodList([Cart class], &count);
  for (unsigned index = 0, seen = 0; index < count; ++index) {
    if (sel_isEqual(method_getName(methods[index]), @selector(totalAfter:)) && ++seen == 2)
      sale = (long (*)(id, SEL, id))method_getImplementation(methods[index]);
  }
  free((void*)methods);
  CHECK(sale([Cart make], @selector(totalAfter:), ^{
          CHECK(graft_removePatch("sale"));
        }) == 12);
  CHECK(graft_removePatch("tax"));
}

TEST(a_running_method_keeps_the_other_methods_of_its_removed_plugin) {
  Cart* cart = [Cart make];
  void (^remove_plugin)(void) = ^{
    CHECK(graft_removePatch("self_sender"));
  };
  CHECK(apply("self_sender") && [cart finishAfter:remove_plugin] == 31);
  CHECK(apply("self_sender") && [Cart finishAfter:remove_plugin] == 41);
  CHECK(throws_error("-[Cart privateStep]: unrecognised selector", ^{
    [cart privateStep];
  }));
}

/// On another thread, so that the view of the caller's scope does not advance.
static void apply_on_other_thread(const char* name) {
  on_threads(1, ^(int index) {
    CHECK(apply(name));
  });
}

TEST(a_scope_finds_its_own_build_s_class_after_a_rollback) {
  CHECK(apply("sale.2"));
  Class first = objc_lookUpClass("Helper");
  CHECK(apply("sale.3"));
  Class second = objc_lookUpClass("Helper");
  {
    GRAFT_SCOPE(scope);
    apply_on_other_thread("sale.2");
    CHECK(objc_lookUpClass("Helper") == second);
  }
  CHECK(objc_lookUpClass("Helper") == first && first != second && graft_removePatch("sale"));
  {
    GRAFT_SCOPE(scope);
    apply_on_other_thread("sale.2");
    CHECK(objc_lookUpClass("Helper") == Nil);
  }
  CHECK(graft_removePatch("sale"));
}

TEST(a_scope_sees_all_of_a_plugin_or_none) {
  Cart* cart = [Cart make];
  __block atomic_bool done = false;
  on_threads(3, ^(int thread) {
    for (int round = 0; thread == 0 && round < 30; ++round)
      CHECK(apply("sale.2") && apply("sale.3") && graft_removePatch("sale"));
    if (thread == 0) done = true;
    while (!done) {
      const long unscoped = [cart total];
      CHECK(unscoped == 1 || unscoped == 12 || unscoped == 13);
      GRAFT_SCOPE(scope);
      const long total = [cart total];
      CHECK([Cart limit] == total && (total == 1 || [[cart helper] edition] == total % 10));
    }
  });
}

TEST(dlopen_applies_at_once_and_dlclose_leaves_no_dangling_method) {
  Cart* cart = [Cart make];
  on_threads(2, ^(int index) {
    void* handle = dlopen(library(index == 0 ? "plain7" : "plain8"), RTLD_NOW);
    CHECK(handle != NULL && [cart total] > 10 && dlclose(handle) == 0);
  });
  CHECK([cart total] == 178 || [cart total] == 187);
  CHECK(graft_removePatch("Cart(Layer)") && graft_removePatch("Cart(Layer) #2") &&
        [cart total] == 1);
}

TEST(a_class_s_name_stays_with_the_library_that_had_it_first) {
  CHECK(apply("sale.2"));
  Class first = objc_lookUpClass("Helper");
  CHECK(warns("defines class \"Helper\" again", ^{
    CHECK(dlopen(library("rival"), RTLD_NOW) != NULL);
  }));
  CHECK(objc_lookUpClass("Helper") == first && [[[Cart make] helper] edition] == 5);
  CHECK(graft_removePatch("Cart(Layer) #3") && graft_removePatch("Cart(Helped)"));
  CHECK(graft_removePatch("sale"));
}
