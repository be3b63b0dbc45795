#include <objc/objc-sync.h>
#include <stdatomic.h>

#include "tests/objc/harness.h"

typedef struct {
  long one, other, third;
} Triple;

@protocol Uncounted
@end

@interface Node : Root
@property(retain) id next;
@property(copy) id twin;
@property Triple triple;
/// It runs in -dealloc.
@property(copy) void (^last_words)(id self);
@end

@implementation Node
- (void)dealloc {
  if (_last_words != nil) _last_words(self);
  DROP(_next);
  DROP(_twin);
  DROP(_last_words);
  SUPER_DEALLOC();
}
- (id)itself {
  return self;
}
@end

/// A weak variable, which code without ARC cannot declare.
#if __has_feature(objc_arc)
typedef struct {
  __weak id object;
} Weak;
static void store(Weak* weak, id object) { weak->object = object; }
static id load(Weak* weak) { return weak->object; }
#else
typedef struct {
  id object;
} Weak;
static void store(Weak* weak, id object) { objc_storeWeak(&weak->object, object); }
static id load(Weak* weak) { return objc_loadWeak(&weak->object); }
#endif

static bool holds(Weak* weak, __unsafe_unretained id object) {
  @autoreleasepool {
    return load(weak) == object;
  }
}

TEST(the_last_release_frees_what_an_object_owns) {
  const long before = live_objects();
  PRECISE Node* node = [Node new];
  @autoreleasepool {
    node.next = [Node make];
    node.twin = node.next;
    CHECK(node.twin != node.next);
  }
  CHECK(live_objects() == before + 3);
  DROP(node);
  CHECK(live_objects() == before);
}

static void put_in_pool(id object) { _objc_rootAutorelease(_objc_rootRetain(object)); }

TEST(what_is_autoreleased_while_a_pool_drains_is_released_too) {
  const long before = live_objects();
  @autoreleasepool {
    Node* node = [Node make];
    put_in_pool(node);
    node.last_words = ^(id self) {
      for (int count = 0; count < 1200; ++count) put_in_pool([Root make]);
      CHECK([self itself] == self);
    };
  }
  CHECK(live_objects() == before);
}

TEST(a_thread_s_free_pool_drains_as_it_exits) {
  const long before = live_objects();
  on_threads(1, ^(int index) {
    put_in_pool([Root make]);
    CHECK(live_objects() == before + 1 + index);
  });
  CHECK(live_objects() == before);
}

TEST(a_pool_popped_on_another_thread_or_twice_is_reported) {
  __block void* foreign = NULL;
  on_threads(1, ^(int index) {
    foreign = (char*)objc_autoreleasePoolPush() + index;
  });
  CHECK(aborts("wrong thread", ^{
    objc_autoreleasePoolPop(foreign);
  }));
  CHECK(aborts("after one around it", ^{
    void* outer = objc_autoreleasePoolPush();
    put_in_pool([Root make]);
    void* inner = objc_autoreleasePoolPush();
    objc_autoreleasePoolPop(outer);
    objc_autoreleasePoolPop(inner);
  }));
}

TEST(a_stale_token_never_pops_the_pool_that_took_its_index) {
  CHECK(aborts("popped twice", ^{
    void* stale = objc_autoreleasePoolPush();
    objc_autoreleasePoolPop(stale);
    objc_autoreleasePoolPush();
    put_in_pool([Root make]);
    objc_autoreleasePoolPop(stale);
  }));
  CHECK(aborts("after one around it", ^{
    void* outer = objc_autoreleasePoolPush();
    put_in_pool([Root make]);
    void* stale = objc_autoreleasePoolPush();
    objc_autoreleasePoolPop(outer);
    for (int count = 0; count < 600; ++count) put_in_pool([Root make]);
    objc_autoreleasePoolPop(stale);
  }));
}

TEST(a_pool_is_popped_at_any_index_of_a_page) {
  Root* filler = [Root make];
  for (int size = 0; size < 1100; ++size) {
    const long alive = live_objects();
    objc_autoreleasePoolPop(objc_autoreleasePoolPush());
    void* outer = objc_autoreleasePoolPush();
    objc_autoreleasePoolPop(objc_autoreleasePoolPush());
    objc_autoreleasePoolPush();
    put_in_pool([Root make]);
    objc_autoreleasePoolPop(outer);
    CHECK(live_objects() == alive);
    put_in_pool(filler);
  }
}

TEST(a_weak_reference_stored_during_dealloc_is_nil) {
  static Weak early;
  static Weak late;
  PRECISE Node* node = [Node new];
  store(&early, node);
  node.last_words = ^(id self) {
    store(&late, self);
    CHECK(holds(&early, nil) && holds(&late, nil));
  };
  CHECK(holds(&early, node));
  DROP(node);
  CHECK(holds(&early, nil) && holds(&late, nil));
}

TEST(a_weak_reference_to_what_is_not_counted_lasts) {
  static Weak weak;
  id uncounted[] = { [Node class], @"tagged", @"a long enough literal", @protocol(Uncounted) };
  for (int index = 0; index < 4; ++index) {
    store(&weak, uncounted[index]);
    CHECK(holds(&weak, uncounted[index]));
  }
}

TEST(threads_share_a_weak_variable_while_its_objects_die) {
  static Weak weak;
  on_threads(4, ^(int index) {
    for (int round = 0; round < 2000; ++round) {
      @autoreleasepool {
        if (index % 2 == 0) store(&weak, [Node make]);
        id seen = load(&weak);
        CHECK(seen == nil || [seen itself] == seen);
      }
    }
  });
  store(&weak, nil);
}

TEST(atomic_properties_are_never_torn_or_stale) {
  Node* node = [Node make];
  on_threads(3, ^(int index) {
    for (long round = 0; round < 2000; ++round) {
      @autoreleasepool {
        node.next = [Node make];
        node.triple = (Triple){round, index, round + index};
        const Triple seen = node.triple;
        CHECK([node.next itself] != nil && seen.one + seen.other == seen.third);
      }
    }
  });
}

TEST(associated_objects_follow_their_policy_and_go_with_their_owner) {
  static char keys[3];
  Root* value = [Root make];
  const long before = live_objects();
  @autoreleasepool {
    Root* owner = [Root make];
    objc_setAssociatedObject(owner, keys, value, OBJC_ASSOCIATION_ASSIGN);
    objc_setAssociatedObject(owner, keys + 1, value, OBJC_ASSOCIATION_COPY);
    objc_setAssociatedObject(owner, keys + 2, [Root make], OBJC_ASSOCIATION_RETAIN_NONATOMIC);
    CHECK(objc_getAssociatedObject(owner, keys) == value &&
          objc_getAssociatedObject(value, keys) == nil);
    CHECK(objc_getAssociatedObject(owner, keys + 1) != value && live_objects() == before + 3);
    objc_setAssociatedObject(owner, keys, nil, OBJC_ASSOCIATION_RETAIN);
    CHECK(objc_getAssociatedObject(owner, keys) == nil);

    objc_setAssociatedObject([Node class], keys, owner, OBJC_ASSOCIATION_RETAIN);
    CHECK(objc_getAssociatedObject([Node class], keys) == owner);
    objc_removeAssociatedObjects([Node class]);
  }
  CHECK(live_objects() == before);
}

TEST(synchronized_is_exclusive_and_recursive) {
  Root* object = [Root make];
  __block long by_object = 0;
  __block long by_class = 0;
  on_threads(4, ^(int index) {
    for (int round = 0; round < 1000; ++round) {
      @synchronized(object) {
        @synchronized(object) {
          by_object += index;
        }
      }
      @synchronized([Node class]) {
        ++by_class;
      }
    }
  });
  CHECK(by_object == 6000 && by_class == 4000);
  CHECK(objc_sync_exit(object) == OBJC_SYNC_NOT_OWNING_THREAD_ERROR);
}

typedef long (^Counter)(void);

static Counter make_counter(id captured) {
  __block long count = 0;
  Counter step = ^{
    return count += captured != nil;
  };
  Counter outer = AUTORELEASE([^{
    return step();
  } copy]);
  count = 10;  // It has moved to the heap.
  return outer;
}

TEST(a_block_keeps_what_it_captures_and_shares_its_variables) {
  static Weak weak;
  const long before = live_objects();
  @autoreleasepool {
    PRECISE Root* captured = [Root new];
    PRECISE Counter counter = make_counter(captured);
    DROP(captured);
    store(&weak, counter);
    CHECK(counter() == 11);
    CHECK(counter() == 12 && live_objects() == before + 1 && holds(&weak, counter));
  }
  CHECK(live_objects() == before && holds(&weak, nil));
}

typedef struct {
  unsigned long state;
  __unsafe_unretained id* items;
  unsigned long* mutations;
  unsigned long extra[5];
} Enumeration;

@interface Thrice : Root {
 @public
  unsigned long changes;
}
@end

@implementation Thrice
- (unsigned long)countByEnumeratingWithState:(Enumeration*)state
                                     objects:(__unsafe_unretained id*)room
                                       count:(unsigned long)count {
  room[0] = self;
  state->items = room;
  state->mutations = &changes;
  return state->state++ < 3;
}
@end

TEST(for_in_notices_a_change) {
  Thrice* thrice = [Thrice make];
  int seen = 0;
  for (id item in thrice) seen += item == thrice;
  CHECK(seen == 3);
  CHECK(throws_error("Thrice was changed", ^{
    for (Thrice* item in thrice) ++item->changes;
  }));
}

#if !__has_feature(objc_arc)

OBJC_ROOT_CLASS
@interface SelfCounting {
  Class isa;
 @public
  atomic_int count;
}
@end

@implementation SelfCounting
- (id)retain {
  ++count;
  return self;
}
- (BOOL)retainWeakReference {
  int seen = count;
  while (seen != 0 && !atomic_compare_exchange_weak(&count, &seen, seen + 1)) {
  }
  return seen != 0;
}
- (void)release {
  if (--count == 0) object_dispose(self);
}
@end

TEST(a_class_with_its_own_count_is_sent_retain_and_release) {
  static Weak weak;
  on_threads(3, ^(int index) {
    for (int round = 0; round < 500; ++round) {
      @autoreleasepool {
        SelfCounting* object =
            class_createInstance(objc_lookUpClass("SelfCounting"), (size_t)index);
        CHECK(objc_retain(object) == object && object->count == 1);
        store(&weak, objc_autorelease(object));
        SelfCounting* seen = load(&weak);
        CHECK(seen == nil || seen->count > 0);
      }
    }
  });
  CHECK(holds(&weak, nil));
}

@interface CountingHeir : Root {
 @public
  int extra;
}
@end

@implementation CountingHeir
- (id)retain {
  ++extra;
  return self;
}
- (void)release {
  if (extra-- != 0) return;
  CHECK(objc_delete_weak_refs(self));
  id during_dealloc = nil;
  CHECK(objc_initWeak(&during_dealloc, self) == nil);
  [self dealloc];
}
@end

@interface Tracing : Root
@end

@implementation Tracing
- (id)retain {
  return [super retain];
}
@end

TEST(a_weak_load_balances_a_subclass_s_own_retain) {
  static Weak weak;
  const long before = live_objects();
  for (int kind = 0; kind < 3; ++kind) {
    Root* object = kind == 0 ? (Root*)[Tracing new] : [CountingHeir new];
    if (kind == 2) object_setClass(object, [Root class]);
    store(&weak, object);
    if (kind == 2) object_setClass(object, [CountingHeir class]);
    CHECK(holds(&weak, object) && holds(&weak, object) && live_objects() == before + 1);
    [object release];
    CHECK(holds(&weak, nil) && live_objects() == before);
  }
}

TEST(a_weak_variable_is_copied_and_moved) {
  id variables[3];
  @autoreleasepool {
    Node* node = [Node make];
    objc_initWeak(variables, node);
    objc_copyWeak(variables + 1, variables);
    objc_moveWeak(variables + 2, variables);
    CHECK(objc_loadWeak(variables) == nil && objc_loadWeak(variables + 1) == node &&
          objc_loadWeak(variables + 2) == node);
  }
  CHECK(objc_loadWeak(variables + 1) == nil && objc_loadWeak(variables + 2) == nil);
}

static int retains;

static id count_retain(id self, SEL selector) {
  retains += selector != NULL;
  return _objc_rootRetain(self);
}

TEST(a_scope_skips_retain_only_if_its_own_view_allows) {
  Root* object = [Root make];
  Method retain = class_getInstanceMethod([Root class], @selector(retain));
  const IMP plain = method_setImplementation(retain, (IMP)count_retain);
  GRAFT_SCOPE(scope);
  on_threads(1, ^(int index) {
    method_setImplementation(retain, plain);
    objc_release(objc_retain(object));
  });
  objc_release(objc_retain(object));
  CHECK(retains == 1);
}

TEST(threads_that_copy_one_stack_block_share_its_variable) {
  for (int round = 0; round < 50; ++round) {
    __block struct {
      char bytes[1 << 16];
    } large;
    const void* (^where)(void) = ^{
      return (const void*)&large;
    };
    const void* (^copies[2])(void);
    const void* (^*copy)(void) = copies;
    // A plain pointer, so that nothing copies the block before the threads do.
    const void* on_stack = (const void*)where;
    on_threads(2, ^(int index) {
      copy[index] = _Block_copy(on_stack);
    });
    CHECK(copies[0]() == copies[1]() && copies[0]() == &large);
    Block_release(copies[0]);
    Block_release(copies[1]);
  }
}

TEST(an_object_may_be_freed_inside_its_own_synchronized) {
  Root* object = [Root new];
  @synchronized(object) {
    [object release];
  }
}

TEST(a_result_is_taken_back_out_of_a_pool_of_any_size) {
  for (int size = 0; size < 1100; ++size) {
    const long alive = live_objects();
    objc_release(objc_retainAutoreleasedReturnValue(objc_autoreleaseReturnValue([Root new])));
    CHECK(live_objects() == alive);
    objc_autorelease([Root new]);
  }
}

TEST(a_result_stays_in_the_pool_for_a_caller_without_arc) {
  Root* object = [Root new];
  objc_autoreleaseReturnValue(object);
  const long alive = live_objects();
  CHECK(!throws_error("", ^{
    objc_release(objc_retainAutoreleasedReturnValue(object));
  }));
  CHECK(live_objects() == alive);
}

#endif
