// The root class. The runtime keeps its reference count.
#pragma once

// It is also read as C, and its names are Objective-C's.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)

#include <Foundation/NSObjCRuntime.h>

@class NSInvocation, NSMethodSignature;

/// There are no zones. Pass null.
typedef struct NSZone NSZone;

@protocol NSObject
@property(readonly) NSUInteger hash;
@property(readonly) Class superclass;
@property(readonly, copy) NSString* description;

- (BOOL)isEqual:(id)other;
- (Class)class;
- (instancetype)self;
- (BOOL)isProxy;
- (BOOL)isKindOfClass:(Class)cls;
- (BOOL)isMemberOfClass:(Class)cls;
- (BOOL)conformsToProtocol:(Protocol*)protocol;
- (BOOL)respondsToSelector:(SEL)selector;
- (id)performSelector:(SEL)selector;
- (id)performSelector:(SEL)selector withObject:(id)object;
- (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second;
- (instancetype)retain;
- (oneway void)release;
- (instancetype)autorelease;
- (NSUInteger)retainCount;

@optional
@property(readonly, copy) NSString* debugDescription;
@end

@protocol NSCopying
- (id)copyWithZone:(NSZone*)zone;
@end

@protocol NSMutableCopying
- (id)mutableCopyWithZone:(NSZone*)zone;
@end

typedef struct {
  unsigned long state;
  id OBJC_UNRETAINED* itemsPtr;
  unsigned long* mutationsPtr;
  unsigned long extra[5];
} NSFastEnumerationState;

@protocol NSFastEnumeration
- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState*)state
                                  objects:(id OBJC_UNRETAINED[])buffer
                                    count:(NSUInteger)capacity;
@end

GRAFT_FOUNDATION_CLASS NS_ROOT_CLASS @interface NSObject<NSObject> { Class isa; }

+ (void)load;
+ (void)initialize;
+ (instancetype)alloc;
+ (instancetype)allocWithZone:(NSZone*)zone;
+ (instancetype)new;
- (instancetype)init;
- (void)dealloc;

/// These send copyWithZone: and mutableCopyWithZone:.
- (id)copy;
- (id)mutableCopy;

+ (Class)class;
+ (Class)superclass;
+ (NSString*)description;
+ (BOOL)isSubclassOfClass:(Class)cls;
+ (BOOL)conformsToProtocol:(Protocol*)protocol;
+ (BOOL)instancesRespondToSelector:(SEL)selector;
+ (IMP)instanceMethodForSelector:(SEL)selector;
+ (NSMethodSignature*)instanceMethodSignatureForSelector:(SEL)selector;
- (IMP)methodForSelector:(SEL)selector;

// A message with no method goes to these, in this order.
+ (BOOL)resolveInstanceMethod:(SEL)selector;
+ (BOOL)resolveClassMethod:(SEL)selector;
- (id)forwardingTargetForSelector:(SEL)selector;
- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector;
- (void)forwardInvocation:(NSInvocation*)invocation;
/// Raises NSInvalidArgumentException.
- (void)doesNotRecognizeSelector:(SEL)selector;
@end

// NOLINTEND(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)
