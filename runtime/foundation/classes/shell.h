// What the classes share.
//
// They are built without ARC, and never send to what may be nil, so a nil receiver hears nothing
// from them. That is why they call objc_retain and its like in place of the messages.
#pragma once

#import <Foundation/Foundation.h>

#include <cstdarg>
#include <string_view>

#include "runtime/foundation/raise.hpp"

/// Opens the variable arguments until the block ends, by an exception too.
#define GRAFT_ARGUMENTS(name, last)                     \
  __attribute__((cleanup(end_arguments))) va_list name; \
  va_start(name, last)

namespace graft::foundation {

inline void end_arguments(va_list* arguments) noexcept { va_end(*arguments); }

/// Autoreleased, or nil for null. What is not UTF-8 becomes U+FFFD.
NSString* string_from(const char* bytes);

[[noreturn]] inline void raise_abstract(id string, SEL selector) {
  raise(Fault::invalid_argument, "{} is a subclass of NSString, and must implement {}",
        object_getClassName(string), sel_getName(selector));
}

inline bool descends_from(Class cls, Class ancestor) {
  while (cls != Nil && cls != ancestor) cls = class_getSuperclass(cls);
  return cls != Nil;
}

}  // namespace graft::foundation
