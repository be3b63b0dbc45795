// Throwing objects. C++ catches one as a graft::objc::Exception.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The exception keeps its object alive until the last handler ends.
OBJC_EXPORT void objc_exception_throw(id object) __attribute__((noreturn));

typedef void (*objc_uncaught_exception_handler)(id object);

/// It is called from graft's std::terminate handler, before the program stops. Returns the old one.
OBJC_EXPORT objc_uncaught_exception_handler
objc_setUncaughtExceptionHandler(objc_uncaught_exception_handler handler);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
