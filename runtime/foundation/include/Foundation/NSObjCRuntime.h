// The basic types, names as strings, and the log.
#pragma once

// It is also read as C, and its names are Objective-C's.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>  // For MIN and MAX.

#include <Block.h>
#include <objc/runtime.h>

#ifdef __cplusplus
#define FOUNDATION_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define FOUNDATION_EXPORT OBJC_EXPORT
#endif
#define FOUNDATION_EXTERN FOUNDATION_EXPORT
#define GRAFT_FOUNDATION_CLASS __attribute__((visibility("default")))

#define NS_ENUM(type, name) \
  enum name : type name;    \
  enum name : type
#define NS_OPTIONS(type, name) \
  type name;                   \
  enum : type
#define NS_INLINE static inline
#define NS_ASSUME_NONNULL_BEGIN _Pragma("clang assume_nonnull begin")
#define NS_ASSUME_NONNULL_END _Pragma("clang assume_nonnull end")
#define NS_DESIGNATED_INITIALIZER __attribute__((objc_designated_initializer))
#define NS_FORMAT_FUNCTION(text, first) __attribute__((format(__NSString__, text, first)))
#define NS_REQUIRES_NIL_TERMINATION __attribute__((sentinel))
#define NS_RETURNS_INNER_POINTER __attribute__((objc_returns_inner_pointer))
#define NS_RETURNS_RETAINED OBJC_RETURNS_RETAINED
#define NS_ROOT_CLASS OBJC_ROOT_CLASS
#define NS_UNAVAILABLE __attribute__((unavailable))

typedef long NSInteger;
typedef unsigned long NSUInteger;
#define NSIntegerMin LONG_MIN
#define NSIntegerMax LONG_MAX
#define NSUIntegerMax ULONG_MAX
#define NSNotFound NSIntegerMax

typedef NS_ENUM(NSInteger, NSComparisonResult) {
  NSOrderedAscending = -1,
  NSOrderedSame = 0,
  NSOrderedDescending = 1
};

typedef struct NSRange {
  NSUInteger location;
  NSUInteger length;
} NSRange;

NS_INLINE NSRange NSMakeRange(NSUInteger location, NSUInteger length) {
  const NSRange range = {location, length};
  return range;
}
NS_INLINE NSUInteger NSMaxRange(NSRange range) { return range.location + range.length; }
NS_INLINE BOOL NSLocationInRange(NSUInteger location, NSRange range) {
  return (BOOL)(location >= range.location && location - range.location < range.length);
}
NS_INLINE BOOL NSEqualRanges(NSRange one, NSRange other) {
  return (BOOL)(one.location == other.location && one.length == other.length);
}

@class NSString;

FOUNDATION_EXPORT NSString* NSStringFromRange(NSRange range);

/// Each of these gives nil or null for nil or null, and for a name that is not, or cannot be, one.
FOUNDATION_EXPORT NSString* NSStringFromSelector(SEL selector);
FOUNDATION_EXPORT SEL NSSelectorFromString(NSString* name);
FOUNDATION_EXPORT NSString* NSStringFromClass(Class cls);
FOUNDATION_EXPORT Class NSClassFromString(NSString* name);
FOUNDATION_EXPORT NSString* NSStringFromProtocol(Protocol* protocol);
FOUNDATION_EXPORT Protocol* NSProtocolFromString(NSString* name);

/// Writes one line of UTF-8 to standard error and to syslog, and leaves errno as it was. Control
/// characters other than a tab or a last newline are written as escapes.
FOUNDATION_EXPORT void NSLog(NSString* format, ...) NS_FORMAT_FUNCTION(1, 2);
FOUNDATION_EXPORT void NSLogv(NSString* format, va_list arguments) NS_FORMAT_FUNCTION(1, 0);

// NOLINTEND(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)
