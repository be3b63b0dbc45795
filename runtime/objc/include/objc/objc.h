// The basic types of Objective-C. This and the other C headers serve C, C++ and Objective-C alike.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <stddef.h>
#include <stdint.h>

#define OBJC_EXPORT extern __attribute__((visibility("default")))

#ifdef __OBJC__
#define OBJC_RETURNS_RETAINED __attribute__((ns_returns_retained))
#define OBJC_ROOT_CLASS __attribute__((objc_root_class))
#define OBJC_UNRETAINED __unsafe_unretained
@class Protocol;
#else
#define OBJC_RETURNS_RETAINED
#define OBJC_UNRETAINED
#endif

#ifdef __cplusplus
#define nil nullptr
#define Nil nullptr
extern "C" {
#else
#define nil ((void*)0)
#define Nil ((void*)0)
#endif

typedef struct objc_class* Class;

struct objc_object {
  Class isa;
};
typedef struct objc_object* id;

/// One name can have several SELs, so compare them with sel_isEqual. Each is valid for good.
typedef struct objc_selector* SEL;

/// Cast it to the method's own type before calling it.
typedef id (*IMP)(id, SEL, ...);

#ifndef __OBJC__
typedef struct objc_object Protocol;
#endif

typedef unsigned char BOOL;
#define YES ((BOOL)1)
#define NO ((BOOL)0)

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
