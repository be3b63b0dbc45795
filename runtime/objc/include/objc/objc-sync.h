// What @synchronized calls: a recursive lock for each object. Nil has none, and both succeed.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { OBJC_SYNC_SUCCESS = 0, OBJC_SYNC_NOT_OWNING_THREAD_ERROR = -1 };

OBJC_EXPORT int objc_sync_enter(id object);
OBJC_EXPORT int objc_sync_exit(id object);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
