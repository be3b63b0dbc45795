// Reference counts, autorelease pools and weak references, as clang's ARC specification has them.
//
// The runtime counts an object itself unless its class has its own -retain or -release, and then it
// sends those. A class whose methods only call the runtime says so by having
// -_ARCCompliantRetainRelease. Classes, literals and tagged pointers are not counted.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

OBJC_EXPORT id objc_retain(id object);
OBJC_EXPORT void objc_release(id object);
OBJC_EXPORT id objc_autorelease(id object);
OBJC_EXPORT id objc_retainAutorelease(id object);
OBJC_EXPORT id objc_retainBlock(id block);
OBJC_EXPORT id objc_storeStrong(id* variable, id value);

OBJC_EXPORT id objc_autoreleaseReturnValue(id object);
OBJC_EXPORT id objc_retainAutoreleaseReturnValue(id object);
OBJC_EXPORT id objc_retainAutoreleasedReturnValue(id object);
OBJC_EXPORT id objc_unsafeClaimAutoreleasedReturnValue(id object);

/// The runtime's own count, for a root class's methods. These send nothing but -dealloc.
OBJC_EXPORT id _objc_rootRetain(id object);
OBJC_EXPORT void _objc_rootRelease(id object);
OBJC_EXPORT id _objc_rootAutorelease(id object);
/// Zero while the object is being destroyed, and UINTPTR_MAX for one that is not counted.
OBJC_EXPORT uintptr_t _objc_rootRetainCount(id object);
OBJC_EXPORT size_t object_getRetainCount_np(id object);

/// Popping a pool pops those inside it. Popping one on another thread, or one that has ended, stops
/// the program. What is autoreleased outside any pool is released when its thread exits.
OBJC_EXPORT void* objc_autoreleasePoolPush(void);
OBJC_EXPORT void objc_autoreleasePoolPop(void* pool);

/// A weak variable is read and written through these only, and threads may share one.
OBJC_EXPORT id objc_initWeak(id* variable, id value);
OBJC_EXPORT id objc_storeWeak(id* variable, id value);
OBJC_EXPORT id objc_loadWeak(id* variable);
OBJC_EXPORT id objc_loadWeakRetained(id* variable);
OBJC_EXPORT void objc_copyWeak(id* fresh, id* source);
OBJC_EXPORT void objc_moveWeak(id* fresh, id* source);
OBJC_EXPORT void objc_destroyWeak(id* variable);

/// For a class with its own count, when that reaches zero: weak references read nil from now on.
/// Such a class also needs -retainWeakReference, which fails at zero, if threads share its objects.
OBJC_EXPORT BOOL objc_delete_weak_refs(id object);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
