// Copying and releasing blocks, in C or without ARC. A block is also an Objective-C object.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

OBJC_EXPORT void* _Block_copy(const void* block);
OBJC_EXPORT void _Block_release(const void* block);

/// The block's type encoding, or null if it has none.
OBJC_EXPORT const char* _Block_signature(const void* block);

/// The types of a method that is made from the block, for the caller to `free`, or null.
OBJC_EXPORT char* block_copyIMPTypeEncoding_np(const void* block);

#define Block_copy(...) ((__typeof__(__VA_ARGS__))_Block_copy((const void*)(__VA_ARGS__)))
#define Block_release(...) _Block_release((const void*)(__VA_ARGS__))

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
