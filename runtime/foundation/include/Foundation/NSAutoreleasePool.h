// @autoreleasepool as an object, for code without ARC.
#pragma once

#include <Foundation/NSObject.h>

/// Releasing it drains it, and ends the pools inside it. It belongs to the thread that made it, and
/// raises NSInternalInconsistencyException if it is retained or autoreleased.
GRAFT_FOUNDATION_CLASS @interface NSAutoreleasePool : NSObject

/// Both autorelease the object into the thread's innermost pool.
+ (void)addObject:(id)object;
- (void)addObject:(id)object;

- (void)drain;
@end
