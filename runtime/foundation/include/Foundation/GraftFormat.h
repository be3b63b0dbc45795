// Conversion characters of a program's own, for stringWithFormat: and NSLog. This header is C.
//
//   static id yes_or_no(GraftFormatValue value, const GraftFormatSpecifier* specifier) {
//     return value.integer != 0 ? @"yes" : @"no";
//   }
//   GraftSetFormatter('y', GraftFormatTakesInteger, yes_or_no);
#pragma once

// It is also read as C, and its names are Objective-C's.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)

#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  GraftFormatTakesNothing = 1,
  GraftFormatTakesInteger,  ///< An int, or what the length modifier says.
  GraftFormatTakesDouble,
  GraftFormatTakesPointer  ///< Or an object.
} GraftFormatArgument;

typedef union {
  long long integer;
  double real;
  void* pointer;
  OBJC_UNRETAINED id object;
} GraftFormatValue;

typedef struct {
  char conversion;
  BOOL isAlternate;  ///< The `#` flag.
  BOOL showsSign;    ///< The `+` flag.
  int precision;     ///< Negative if there is none.
} GraftFormatSpecifier;

/// Returns a string that the caller does not own, or nil for "(nil)". The caller pads it with
/// spaces to the width, counted in characters. It may format strings itself, and may raise.
typedef id (*GraftFormatter)(GraftFormatValue value, const GraftFormatSpecifier* specifier);

/// Adds a conversion for all threads, or replaces its formatter. NO if the character is not visible
/// ASCII, if the C library's formats use it, or if it already takes another kind of argument.
OBJC_EXPORT BOOL GraftSetFormatter(char conversion, GraftFormatArgument argument,
                                   GraftFormatter formatter);

#ifdef __cplusplus
}
#endif

// NOLINTEND(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)
