// The types of a method.
#pragma once

#include <Foundation/NSObject.h>

/// It never changes, and lasts as long as the process, as a selector does. Its types are as @encode
/// gives them.
GRAFT_FOUNDATION_CLASS @interface NSMethodSignature : NSObject
/// `self` and `_cmd` are arguments 0 and 1.
@property(readonly) NSUInteger numberOfArguments;
@property(readonly) NSUInteger frameLength;
@property(readonly) const char* methodReturnType;
@property(readonly) NSUInteger methodReturnLength;

/// Raises NSInvalidArgumentException for a malformed encoding.
+ (NSMethodSignature*)signatureWithObjCTypes:(const char*)types;
+ (instancetype)new NS_UNAVAILABLE;
- (instancetype)init NS_UNAVAILABLE;

- (const char*)getArgumentTypeAtIndex:(NSUInteger)index;
- (BOOL)isOneway;
@end
