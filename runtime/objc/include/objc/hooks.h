// What a Foundation sets, before other threads send, to take part in look-ups.
//
// A message with no method goes to +resolveInstanceMethod: or +resolveClassMethod:, then to
// -forwardingTargetForSelector:, then to the first three hooks in order, and last to
// -doesNotRecognizeSelector:. If nothing takes it, the send throws a graft::Error.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/message.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Another receiver for the message, or nil.
OBJC_EXPORT id (*objc_proxy_lookup)(id receiver, SEL selector);

/// A slot whose `method` takes the message as it was sent, or null.
OBJC_EXPORT struct objc_slot* (*__objc_msg_forward3)(id receiver, SEL selector);

/// A function that takes the message as it was sent, or null. class_getMethodImplementation asks
/// with no receiver.
OBJC_EXPORT IMP (*__objc_msg_forward2)(id receiver, SEL selector);

/// A class that objc_getClass did not find, or Nil.
OBJC_EXPORT Class (*_objc_lookup_class)(const char* name);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
