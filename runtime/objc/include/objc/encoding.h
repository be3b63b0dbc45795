// Reading type encodings. Each looks at the first type in the text.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Zero for a type that is incomplete or malformed.
OBJC_EXPORT size_t objc_sizeof_type(const char* type);
OBJC_EXPORT size_t objc_alignof_type(const char* type);

/// What follows the type. For a malformed one, that is the end of the text.
OBJC_EXPORT const char* objc_skip_typespec(const char* type);
/// What follows the type and its offset, in a method's encoding.
OBJC_EXPORT const char* objc_skip_argspec(const char* type);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
