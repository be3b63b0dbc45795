// A message as an object.
#pragma once

#include <Foundation/NSObject.h>

/// One thread uses it at a time. An index that the signature lacks raises
/// NSInvalidArgumentException. Under ARC, get an object into an __unsafe_unretained variable.
GRAFT_FOUNDATION_CLASS @interface NSInvocation : NSObject
@property(readonly, retain) NSMethodSignature* methodSignature;
@property(assign) id target;
@property SEL selector;
@property(readonly) BOOL argumentsRetained;

/// Its arguments and its result start as zero.
+ (NSInvocation*)invocationWithMethodSignature:(NSMethodSignature*)signature;
+ (instancetype)new NS_UNAVAILABLE;
- (instancetype)init NS_UNAVAILABLE;

- (void)getArgument:(void*)value atIndex:(NSInteger)index;
- (void)setArgument:(const void*)value atIndex:(NSInteger)index;
- (void)getReturnValue:(void*)value;
- (void)setReturnValue:(const void*)value;

/// From now on it retains objects and copies blocks and C strings, the target and the result too.
- (void)retainArguments;

/// With a nil target the result is zero, even if a nil receiver is set.
- (void)invoke;
- (void)invokeWithTarget:(id)target;
@end
