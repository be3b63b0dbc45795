// The class that the test libraries extend. The program has it.
#pragma once

#include "tests/objc/harness.h"

@interface Cart : Root
- (long)total;
+ (long)limit;
@end

@protocol Layered
- (long)edition;
/// Calls `meanwhile`, and then the method under it.
- (long)totalAfter:(void (^)(void))meanwhile;
- (id)helper;
/// Each calls `meanwhile`, and then a private method of its own category.
- (long)finishAfter:(void (^)(void))meanwhile;
+ (long)finishAfter:(void (^)(void))meanwhile;
- (long)privateStep;
@end

@interface Cart (Layers) <Layered>
@end

/// How often a library's +load has run.
extern int loads;
extern int eager_loads;

/// The library "caller" calls it from a static initialiser, and from +load.
void while_loading(void);  // NOLINT(modernize-redundant-void-arg): this is C too.
