// NSMethodSignature, NSInvocation, forwarding, and the nil receiver.
#include <array>
#include <string>
#include <thread>
#include <vector>

#include "tests/foundation/support.h"

struct Mixed {
  float real;
  int whole;
  double wide;
};
struct Large {
  long values[5];
};
struct Tiny {
  char letters[3];
};
union Either {
  double real;
  long whole;
};
union Overlaid {
  long double real;
  int whole;
};
struct Odd {
  int whole[2];
  float real;
};
struct [[gnu::packed]] Packed {
  char first;
  long second;
};
struct Bits {
  unsigned low : 3;
  unsigned high : 20;
};
__extension__ using Huge = __int128;
__extension__ using Complex = _Complex double;
using Block = int (^)();
@class NSError;

/// For each type, a method that returns its first argument if the others arrived too.
#define EACH_TYPE(X)       \
  X(Char, signed char)     \
  X(Byte, unsigned char)   \
  X(Short, short)          \
  X(Int, int)              \
  X(Long, long)            \
  X(Bool, bool)            \
  X(Float, float)          \
  X(Double, double)        \
  X(Extended, long double) \
  X(Huge, Huge)            \
  X(Complex, Complex)      \
  X(Mixed, Mixed)          \
  X(Large, Large)          \
  X(Tiny, Tiny)            \
  X(Either, Either)        \
  X(Overlaid, Overlaid)    \
  X(Packed, Packed)        \
  X(Bits, Bits)            \
  X(Range, NSRange)        \
  X(Object, id)            \
  X(Selector, SEL)         \
  X(Text, const char*)
// NOLINTBEGIN(bugprone-macro-parentheses): those are the method's.
#define ECHO(Name, Type)                                                      \
  -(Type)echo##Name : (Type)value whole : (int)whole real : (double)real {    \
    return whole == -5 && real == 0.5 ? value : std::type_identity_t<Type>{}; \
  }
// NOLINTEND(bugprone-macro-parentheses)

@interface Echo : NSObject
@end

@implementation Echo
EACH_TYPE(ECHO)

- (double)sum:(long)a
         plus:(long)b
         plus:(long)c
         plus:(long)d
         plus:(Mixed)e
         plus:(char)f
         plus:(long double)g
         plus:(int[2])h {
  return static_cast<double>(g) + static_cast<double>(a + b + c + d + e.whole + f + h[1]);
}
// In these, the structure starts in the last integer register, and then no longer fits.
- (double)last:(double)a plus:(long)b plus:(long)c plus:(long)d plus:(Mixed)e plus:(Mixed)f {
  return a + static_cast<double>(b + c + d + e.whole + f.whole) + e.wide + f.wide;
}
- (float)odd:(float)a plus:(long)b plus:(long)c plus:(long)d plus:(Odd)e {
  return a + static_cast<float>(b + c + d + e.whole[1]) + e.real;
}
- (oneway void)fail:(NSError**)error with:(NSString*)text then:(Block)block {
  [NSException raise:@"Failed" format:@"%@ %d", text, block()];
}
- (id)make {
  return [[Mortal new] autorelease];
}
@end

/// Passes every message on, and keeps the last.
@interface Relay : NSObject
@property(retain) id target;
@property(retain) NSInvocation* last;
@end

@implementation Relay
- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector {
  return [self.target methodSignatureForSelector:selector];
}
- (void)forwardInvocation:(NSInvocation*)invocation {
  self.last = invocation;
  [invocation invokeWithTarget:self.target];
}
- (void)dealloc {
  self.target = nil;
  self.last = nil;
  [super dealloc];
}
@end

/// Answers every selector with one signature, and counts the messages.
@interface CatchAll : NSObject {
 @public
  int heard_;
}
@end

@implementation CatchAll
- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector {
  return [NSObject instanceMethodSignatureForSelector:@selector(description)];
}
- (void)forwardInvocation:(NSInvocation*)invocation {
  heard_ += invocation.target == self ? 1 : 0;
  [invocation invokeWithTarget:nil];
}
@end

/// Its encoding is that of a structure that is returned in a register.
struct Handle {
  ~Handle() {}  // NOLINT(modernize-use-equals-default): it must be non-trivial.
  int number;
};

@interface Echo (IndirectValues)
@end

@implementation Echo (IndirectValues)
- (Packed)makePacked {
  return {1, 2};
}
- (Handle)makeHandle {
  return {3};
}
- (std::string)makeText {
  return "text";
}
- (std::size_t)countItems:(std::vector<int>)items {
  return items.size();
}
@end

/// Answers every selector as a method that returns the `int` 7.
@interface SevenProxy : NSObject
@end

@implementation SevenProxy
- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector {
  return [NSMethodSignature signatureWithObjCTypes:"i@:"];
}
- (void)forwardInvocation:(NSInvocation*)invocation {
  const int seven = 7;
  [invocation setReturnValue:&seven];
}
@end

namespace {

class Invocations : public FoundationTest {
 protected:
  Invocations() { [relay setTarget:echo]; }

  NSInvocation* invocation_of(SEL selector) const {
    NSInvocation* invocation =
        [NSInvocation invocationWithMethodSignature:[echo methodSignatureForSelector:selector]];
    invocation.target = echo;
    invocation.selector = selector;
    return invocation;
  }

  id echo = [[Echo new] autorelease];
  id relay = [[Relay new] autorelease];
};

#define RELAYED(Name, ...) ([relay echo##Name:__VA_ARGS__ whole:-5 real:0.5])

TEST_F(Invocations, ForwardEveryKindOfArgumentAndResult) {
  EXPECT_EQ(RELAYED(Char, -3), -3);
  EXPECT_EQ(RELAYED(Byte, 200), 200);
  EXPECT_EQ(RELAYED(Short, -300), -300);
  EXPECT_EQ(RELAYED(Int, INT_MIN), INT_MIN);
  EXPECT_EQ(RELAYED(Long, LONG_MAX), LONG_MAX);
  EXPECT_TRUE(RELAYED(Bool, true));
  EXPECT_EQ(RELAYED(Float, 1.5F), 1.5F);
  EXPECT_EQ(RELAYED(Double, 1e300), 1e300);
  EXPECT_EQ(RELAYED(Extended, 1e4000L), 1e4000L);
  EXPECT_TRUE(RELAYED(Huge, -(Huge{3} << 100)) == -(Huge{3} << 100));
  const Complex number = __builtin_complex(1.0, 2.0);
  EXPECT_TRUE(RELAYED(Complex, number) == number);
  const Mixed mixed = RELAYED(Mixed, Mixed{1, 2, 3});
  EXPECT_TRUE(mixed.real == 1 && mixed.whole == 2 && mixed.wide == 3);
  EXPECT_EQ(RELAYED(Large, Large{{1, 2, 3, 4, 5}}).values[4], 5);
  EXPECT_STREQ(RELAYED(Tiny, Tiny{"ab"}).letters, "ab");
  EXPECT_EQ(RELAYED(Either, Either{2.5}).real, 2.5);
  EXPECT_EQ(+RELAYED(Bits, Bits{5, 70000}).high, 70000);
  EXPECT_TRUE(NSEqualRanges(RELAYED(Range, NSMakeRange(1, 2)), NSMakeRange(1, 2)));
  EXPECT_EQ(text(RELAYED(Object, @"tagged")), "tagged");
  EXPECT_TRUE(sel_isEqual(RELAYED(Selector, @selector(make)), @selector(make)));
  EXPECT_STREQ(RELAYED(Text, "text"), "text");
  std::array pair{0, 8};
  const Mixed five{0, 5, 0};
  EXPECT_EQ([relay sum:1 plus:2 plus:3 plus:4 plus:five plus:6 plus:7 plus:pair.data()], 36);
}

TEST_F(Invocations, ForwardStructuresThatLibffiNeedsHelpWith) {
  const Mixed mixed{0, 10, 100};
  const Odd odd{{0, 10}, 100};
  EXPECT_EQ([relay last:0.5 plus:1 plus:2 plus:3 plus:mixed plus:mixed], 226.5);
  EXPECT_EQ([relay odd:0.5F plus:1 plus:2 plus:3 plus:odd], 116.5F);
  EXPECT_EQ(RELAYED(Overlaid, Overlaid{2.5L}).real, 2.5L);
  EXPECT_RAISES(RELAYED(Packed, Packed{1, 2}), NSInvalidArgumentException, "packed");
}

TEST_F(Invocations, RaiseForAResultThatIsReturnedByAddress) {
  EXPECT_RAISES([relay makePacked], NSInvalidArgumentException, "{Packed=cq} cannot be forwarded");
  EXPECT_RAISES([relay makeHandle], NSInvalidArgumentException, "{Handle=i} cannot be forwarded");
  EXPECT_EQ(RELAYED(Int, 4), 4);
}

TEST_F(Invocations, RaiseForAStandardLibraryClassByValue) {
  EXPECT_RAISES([relay makeText], NSInvalidArgumentException, "is not trivially copyable");
  EXPECT_RAISES(invocation_of(@selector(countItems:)), NSInvalidArgumentException,
                "\"vector<int, std::allocator<int>>\" is not trivially copyable");
}

TEST_F(Invocations, RaiseIfTheSenderCannotReceiveTheResultThatWasSet) {
  relay = [[SevenProxy new] autorelease];
  EXPECT_EQ(RELAYED(Int, 1), 7);
  EXPECT_RAISES(RELAYED(Long, 1), NSInvalidArgumentException,
                "echoLong:whole:real: returns the type q, but forwardInvocation: set a result of "
                "the type i");
}

TEST_F(Invocations, CanBeReadChangedAndSentAgain) {
  RELAYED(Large, Large{{1, 2, 3, 4, 5}});
  NSInvocation* last = [relay last];
  Large value{};
  [last getArgument:&value atIndex:2];
  value.values[0] += 10;
  [last setArgument:&value atIndex:2];
  for (int count = 0; count < 2; ++count) {
    Large result{};
    [last invoke];
    [last getReturnValue:&result];
    EXPECT_EQ(result.values[0], 11);
  }
  [last invokeWithTarget:nil];
  [last getReturnValue:&value];
  EXPECT_EQ(value.values[0], 0);
  EXPECT_RAISES([last getArgument:&value atIndex:5], NSInvalidArgumentException, "index 5");
  EXPECT_RAISES([last setArgument:&value atIndex:-1], NSInvalidArgumentException, "index -1");
}

TEST_F(Invocations, PassThroughTwoRelaysAndLetExceptionsOut) {
  id outer = [[Relay new] autorelease];
  [outer setTarget:relay];
  EXPECT_EQ([outer echoDouble:2 whole:-5 real:0.5], 2);
  EXPECT_EQ(text([outer performSelector:@selector(make)] != nil ? @"made" : nil), "made");
  const Block four = ^{
    return 4;
  };
  EXPECT_RAISES([outer fail:nullptr with:@"code" then:four], @"Failed", "code 4");
  EXPECT_RAISES([outer length], NSInvalidArgumentException, "-[Relay length]");
}

TEST_F(Invocations, RetainArgumentsAndResults) {
  NSInvocation* call = invocation_of(@selector(fail:with:then:));
  NSInvocation* text_call = invocation_of(@selector(echoText:whole:real:));
  @autoreleasepool {
    const int captured = [Mortal living] + 9;
    id block = ^{
      return captured;
    };
    NSString* string = [NSString stringWithUTF8String:"gone"];
    [call setArgument:&block atIndex:4];
    [call retainArguments];
    [call setArgument:&string atIndex:3];
    const std::string bytes(100, 'x');
    const char* first = bytes.c_str();
    [text_call setArgument:static_cast<void*>(&first) atIndex:2];
    [text_call retainArguments];
  }
  EXPECT_TRUE(call.argumentsRetained);
  EXPECT_RAISES([call invoke], @"Failed", "gone 9");
  const char* kept = nullptr;
  [text_call getArgument:static_cast<void*>(&kept) atIndex:2];
  EXPECT_EQ(kept, std::string(100, 'x'));

  @autoreleasepool {
    NSInvocation* make = invocation_of(@selector(make));
    [make retainArguments];
    for (int count = 0; count < 2; ++count) {
      @autoreleasepool {
        [make invoke];
      }
      EXPECT_EQ([Mortal living], 1);
    }
  }
  EXPECT_EQ([Mortal living], 0);
}

TEST_F(Invocations, HaveSignaturesWithPlainTypes) {
  NSMethodSignature* signature =
      [Echo instanceMethodSignatureForSelector:@selector(fail:with:then:)];
  EXPECT_EQ(text(signature.description), "Vv@:^@@@?");
  EXPECT_EQ(signature.numberOfArguments, 5U);
  EXPECT_STREQ([signature getArgumentTypeAtIndex:3], @encode(NSString*));
  EXPECT_TRUE([signature isOneway] && signature.methodReturnLength == 0);
  NSMethodSignature* written = [NSMethodSignature signatureWithObjCTypes:"Vv@:^@@@?"];
  EXPECT_TRUE([signature isEqual:written] && signature.hash == written.hash);
  signature = [echo methodSignatureForSelector:@selector(echoLarge:whole:real:)];
  EXPECT_STREQ(signature.methodReturnType, @encode(Large));
  EXPECT_EQ(signature.methodReturnLength, sizeof(Large));
  EXPECT_TRUE([echo methodSignatureForSelector:@selector(length)] == nil);
}

TEST_F(Invocations, RefuseWhatCannotBeCalled) {
  const auto with_types = [](const char* types) {
    return [NSInvocation
        invocationWithMethodSignature:[NSMethodSignature signatureWithObjCTypes:types]];
  };
  EXPECT_RAISES(with_types("v@:{a="), NSInvalidArgumentException, "malformed");
  EXPECT_RAISES(with_types(""), NSInvalidArgumentException, "malformed");
  EXPECT_RAISES(with_types("v@"), NSInvalidArgumentException, "a receiver and a selector");
  EXPECT_RAISES(with_types("v@:{opaque}"), NSInvalidArgumentException, "opaque");
  EXPECT_RAISES([NSInvocation invocationWithMethodSignature:nil], NSInvalidArgumentException,
                "nil");
  NSInvocation* bare = with_types("@@:");
  EXPECT_RAISES([bare invokeWithTarget:echo], NSInvalidArgumentException, "selector");
  bare.selector = @selector(isEqual:);
  EXPECT_RAISES([bare invoke], NSInvalidArgumentException, "too short");
}

TEST_F(Invocations, WithACatchAllSignatureReturnZeroOfTheSendersType) {
  CatchAll* all = [[CatchAll new] autorelease];
  relay = all;
  EXPECT_EQ(RELAYED(Large, Large{{1, 2, 3, 4, 5}}).values[2], 0);
  EXPECT_EQ(RELAYED(Double, 2), 0);
  EXPECT_EQ(RELAYED(Extended, 2), 0);
  EXPECT_TRUE(RELAYED(Object, @"a") == nil);
  EXPECT_EQ(all->heard_, 4);
}

TEST_F(Invocations, AreForwardedOnManyThreadsAtOnce) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread{[this] {
      for (short count = 0; count < 200; ++count) EXPECT_EQ(RELAYED(Short, count), count);
    }};
  }
}

TEST_F(Invocations, ReachANilReceiverFromTheProgramAndNeverFromFoundation) {
  CatchAll* all = [[CatchAll new] autorelease];
  id before = _objc_setNilReceiver(all);
  @autoreleasepool {
    EXPECT_TRUE([NSString stringWithUTF8String:"\xff"] == nil && NSStringFromClass(Nil) == nil);
    NSException* empty = [NSException exceptionWithName:nil reason:nil userInfo:nil];
    EXPECT_EQ(text([NSString stringWithFormat:@"%@ %@", id{}, empty]), "(nil) (nil)");
    EXPECT_FALSE([@"a" isEqualToString:nil]);
    EXPECT_RAISES([@"a" stringByAppendingString:nil], NSInvalidArgumentException, "nil");
    NSInvocation* invocation = invocation_of(@selector(echoObject:whole:real:));
    [invocation retainArguments];
    [invocation invoke];
    [invocation invokeWithTarget:nil];
    [[NSAutoreleasePool new] drain];
  }
  EXPECT_EQ(all->heard_, 0);
  NSString* nothing = nil;
  EXPECT_FALSE([nothing isEqualToString:@"Cat"]);
  EXPECT_EQ(all->heard_, 1);
  const NSUInteger count = [all retainCount];
  const auto send = reinterpret_cast<id (*)(id, SEL)>(reinterpret_cast<void (*)()>(objc_msgSend));
  EXPECT_TRUE(send(nil, @selector(retain)) == nil);
  for (SEL selector : { @selector(release), @selector(release), @selector(dealloc) })
    send(nil, selector);
  EXPECT_EQ([all retainCount], count);
  _objc_setNilReceiver(before);
}

}  // namespace
