// NSObject, pools, exceptions and names, without ARC.
#include <graft/objc.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "tests/foundation/support.h"

namespace {
std::atomic<int> living_mortals{0};
}

@implementation Mortal
+ (int)living {
  return living_mortals;
}
- (instancetype)init {
  ++living_mortals;
  return [super init];
}
- (void)dealloc {
  --living_mortals;
  [super dealloc];
}
@end

@protocol Joining <NSObject>
- (id)join:(id)first with:(id)second;
@end

@interface Joiner : Mortal <Joining>
@end

@implementation Joiner
- (id)join:(id)first with:(id)second {
  return [first stringByAppendingString:second];
}
@end

@interface Heir : Joiner
@end

@implementation Heir
@end

/// It has no -dealloc of its own.
@interface Keeper : NSObject {
 @public
  std::shared_ptr<int> kept_;
}
@end

@implementation Keeper
@end

namespace {
long seven(id /*self*/, SEL /*selector*/) { return 7; }

BOOL resolve_any(Class self, SEL /*selector*/, SEL missing) {
  return class_addMethod(self, missing, reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(seven)),
                         "q@:");
}
}  // namespace

@interface Resolver : NSObject
@end

@implementation Resolver
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  return resolve_any(self, _cmd, selector);
}
@end

@interface LateResolver : NSObject
@end

@implementation LateResolver
+ (void)initialize {
  class_addMethod(object_getClass(self), @selector(resolveInstanceMethod:),
                  reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(resolve_any)), "C@::");
}
@end

@interface Complaint : NSException
@end

@implementation Complaint
@end

namespace {

using Objects = FoundationTest;

static_assert(GRAFT_FOUNDATION_VERSION == PROJECT_VERSION_NUMBER);

int deallocs = 0;

void count_dealloc(id self, SEL /*selector*/) {
  ++deallocs;
  object_dispose(self);
}

TEST_F(Objects, EndAlikeWhetherTheirDeallocIsSkippedOrReplaced) {
  const auto deallocs_in_one_life = [] {
    const auto kept = std::make_shared<int>();
    Keeper* keeper = [Keeper new];
    keeper->kept_ = kept;
    id weak = nil;
    objc_initWeak(&weak, keeper);
    [keeper release];
    EXPECT_EQ(kept.use_count(), 1);
    EXPECT_TRUE(objc_loadWeak(&weak) == nil);
    objc_destroyWeak(&weak);
    return std::exchange(deallocs, 0);
  };
  const auto counting = reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(count_dealloc));
  Method inherited = class_getInstanceMethod([NSObject class], @selector(dealloc));
  const IMP usual = method_setImplementation(inherited, counting);
  EXPECT_EQ(deallocs_in_one_life(), 1);
  method_setImplementation(inherited, usual);
  EXPECT_EQ(deallocs_in_one_life(), 0);
  class_addMethod([Keeper class], @selector(dealloc), counting, "v@:");
  EXPECT_EQ(deallocs_in_one_life(), 1);
}

TEST_F(Objects, HaveTheirOwnResolverAskedThoughNSObjectsIsSkipped) {
  SEL absent = sel_registerName("madeOnDemand");
  EXPECT_FALSE([NSObject instancesRespondToSelector:absent]);
  EXPECT_TRUE([Resolver instancesRespondToSelector:absent]);
  EXPECT_TRUE(class_respondsToSelector(objc_lookUpClass("LateResolver"), absent));
}

TEST_F(Objects, RespondToWhatAnotherThreadsInitializeAdds) {
  static SEL added = sel_registerName("addedByInitialize");
  static std::atomic<int> begun{0};
  static std::atomic<int> committed{0};
  static constexpr auto initialize = [](Class self, SEL own) {
    resolve_any(self, own, added);
    ++committed;
  };
  constexpr int rounds = 3000;
  std::vector<Class> classes;
  for (int round = 0; round < rounds; ++round) {
    const std::string name = "Racer" + std::to_string(round);
    Class cls = classes.emplace_back(objc_allocateClassPair([NSObject class], name.c_str(), 0));
    class_addMethod(object_getClass(cls), @selector(initialize),
                    reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(+initialize)), "v@:");
    objc_registerClassPair(cls);
  }
  std::thread first{[&] {
    for (int round = 0; Class cls : classes) {
      for (++round; begun < round;) std::this_thread::yield();
      [cls class];
    }
  }};
  for (Class cls : classes) {
    GRAFT_SCOPE(scope);
    for (++begun; committed < begun;) std::this_thread::yield();
    // Each round asks a little later, so that some meet the end of +initialize.
    for (int left = begun % 1500; left > 0; --left) graft_currentView();
    EXPECT_TRUE(class_respondsToSelector(cls, added));
  }
  first.join();
}

TEST_F(Objects, AreCountedAndFreed) {
  Mortal* object = [Mortal new];
  EXPECT_EQ([[object retain] retainCount], 2U);
  [object release];
  @autoreleasepool {
    [object autorelease];
    EXPECT_EQ([Mortal living], 1);
  }
  EXPECT_EQ([Mortal living], 0);
}

TEST_F(Objects, KnowTheirClassesAndProtocols) {
  Heir* heir = [[Heir new] autorelease];
  EXPECT_TRUE([heir class] == [Heir class] && heir.superclass == [Joiner class]);
  EXPECT_TRUE([Heir superclass] == [Joiner class] && [NSObject superclass] == Nil);
  EXPECT_TRUE([heir isKindOfClass:[Mortal class]] && [heir isMemberOfClass:[Heir class]]);
  EXPECT_FALSE([heir isKindOfClass:[NSString class]] || [heir isKindOfClass:Nil]);
  EXPECT_FALSE([heir isMemberOfClass:[Mortal class]] || [Heir isMemberOfClass:[Heir class]]);
  EXPECT_TRUE([Heir isSubclassOfClass:[Mortal class]] && [Heir isKindOfClass:[NSObject class]]);
  EXPECT_FALSE([Mortal isSubclassOfClass:[Heir class]]);
  EXPECT_TRUE([heir conformsToProtocol:@protocol(Joining)]);
  EXPECT_TRUE([Heir conformsToProtocol:@protocol(NSObject)]);
  EXPECT_FALSE([Mortal conformsToProtocol:@protocol(Joining)]);
  EXPECT_TRUE([heir isEqual:[heir self]] && ![heir isEqual:nil] && ![heir isProxy]);
  EXPECT_EQ(text([Heir description]), "Heir");
  EXPECT_EQ(text(heir.debugDescription),
            text([NSString stringWithFormat:@"<Heir: %p>", static_cast<void*>(heir)]));
}

TEST_F(Objects, RespondAndPerform) {
  Heir* heir = [[Heir new] autorelease];
  SEL join = @selector(join:with:);
  EXPECT_TRUE([heir respondsToSelector:join] && [Heir instancesRespondToSelector:join]);
  EXPECT_FALSE([Heir respondsToSelector:join] || [heir respondsToSelector:nullptr]);
  EXPECT_TRUE([Heir respondsToSelector:@selector(living)]);
  EXPECT_EQ([heir methodForSelector:join], [Joiner instanceMethodForSelector:join]);
  EXPECT_EQ(text([heir performSelector:join withObject:@"a" withObject:@"b"]), "ab");
  EXPECT_EQ(text([@"a" performSelector:@selector(stringByAppendingString:) withObject:@"c"]), "ac");
  EXPECT_EQ(text([Heir performSelector:@selector(description)]), "Heir");
  EXPECT_RAISES([heir performSelector:nullptr], NSInvalidArgumentException, "selector");
}

TEST_F(Objects, NameAnUnrecognisedSelector) {
  id heir = [[Heir new] autorelease];
  EXPECT_RAISES([heir length], NSInvalidArgumentException, "-[Heir length]: unrecognized");
  EXPECT_RAISES([heir copy], NSInvalidArgumentException, "-[Heir copyWithZone:]");
  EXPECT_RAISES([static_cast<id>([Heir class]) string], NSInvalidArgumentException,
                "+[Heir string]");
}

TEST_F(Objects, HaveNamesAsStrings) {
  EXPECT_EQ(text(NSStringFromSelector(@selector(join:with:))), "join:with:");
  EXPECT_TRUE(sel_isEqual(NSSelectorFromString(@"join:with:"), @selector(join:with:)));
  EXPECT_EQ(text(NSStringFromSelector(NSSelectorFromString(@"größe:"))), "größe:");
  EXPECT_TRUE(NSClassFromString(NSStringFromClass([Heir class])) == [Heir class]);
  EXPECT_EQ(text(NSStringFromProtocol(NSProtocolFromString(@"Joining"))), "Joining");
  EXPECT_TRUE(NSClassFromString(@"Nothing") == Nil && NSClassFromString(@"Heir\0x") == Nil);
  EXPECT_TRUE(NSClassFromString(nil) == Nil && NSSelectorFromString(nil) == nullptr);
  EXPECT_TRUE(NSStringFromClass(Nil) == nil && NSStringFromSelector(nullptr) == nil);
}

TEST_F(Objects, IncludeBlocksAndProtocols) {
  for (id object : {
         static_cast<id>(^{
         }),
             static_cast<id>(@protocol(Joining))
       }) {
    EXPECT_EQ(text([NSString stringWithFormat:@"%@", object]).front(), '<');
    EXPECT_TRUE([object isEqual:object] && ![object isKindOfClass:[NSString class]]);
    EXPECT_RAISES([object length], NSInvalidArgumentException, "length]: unrecognized");
  }
}

using Pools = FoundationTest;

TEST_F(Pools, DrainTheirOwnObjectsAndThePoolsLeftOpenInside) {
  NSAutoreleasePool* outer = [NSAutoreleasePool new];
  [[Mortal new] autorelease];
  NSAutoreleasePool* inner = [[NSAutoreleasePool alloc] init];
  [NSAutoreleasePool addObject:[Mortal new]];
  [inner release];
  EXPECT_EQ([Mortal living], 1);
  [[NSAutoreleasePool new] addObject:[Mortal new]];
  EXPECT_RAISES([outer retain], NSInternalInconsistencyException, "retained");
  EXPECT_RAISES([outer autorelease], NSInternalInconsistencyException, "autoreleased");
  [outer drain];
  EXPECT_EQ([Mortal living], 0);
}

TEST_F(Pools, AreNotNeededOnAThread) {
  std::thread{[] {
    [[Mortal new] autorelease];
    EXPECT_EQ([Mortal living], 1);
  }}.join();
  EXPECT_EQ([Mortal living], 0);
}

using Exceptions = FoundationTest;

TEST_F(Exceptions, CarryTheirClassNameReasonAndInfo) {
  NSException* caught = nil;
  @autoreleasepool {
    @try {
      [[Complaint exceptionWithName:@"Mine" reason:nil userInfo:[[Mortal new] autorelease]] raise];
    } @catch (Complaint* exception) {
      caught = exception;
    }
    EXPECT_EQ(text(caught.description), "Mine");
    EXPECT_TRUE([caught.userInfo isKindOfClass:[Mortal class]]);
  }
  EXPECT_EQ([Mortal living], 0);
  @try {
    [Complaint raise:NSGenericException format:@"%d %@", 7, @"sins"];
  } @catch (Complaint* exception) {
    caught = exception;
  }
  EXPECT_EQ(text(caught.name) + text(caught.description), "NSGenericException7 sins");
}

TEST_F(Exceptions, ComeFromFailedAssertions) {
  const NSRange range = NSMakeRange(1, 2);
  NSParameterAssert(range.length == 2);
  EXPECT_RAISES(NSAssert(range.length == 0, @"range %@", NSStringFromRange(range)),
                NSInternalInconsistencyException, "range {1, 2}");
}

TEST_F(Exceptions, ThatNothingCatchesGoToTheHandlerAndTheLog) {
  const auto escape = []() noexcept {
    NSSetUncaughtExceptionHandler([](NSException* exception) { NSLog(@"saw %@", exception.name); });
    std::thread{[] { [NSException raise:@"Odd" format:@"very"]; }}.join();
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(escape(), "saw Odd\nUncaught exception Odd: very\n");
}

}  // namespace
