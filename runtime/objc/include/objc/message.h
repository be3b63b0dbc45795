// Sending messages. Inside a graft scope a send sees that scope's view, and outside any it sees the
// newest commit. It waits for nothing but a class's +initialize.
#pragma once

// This is C, and the language has chosen its names.
// NOLINTBEGIN(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)

#include <objc/objc.h>

#ifdef __cplusplus
extern "C" {
#endif

struct objc_super {
  OBJC_UNRETAINED id receiver;
  Class super_class;  ///< Where the search starts.
};

/// What clang reads `method` from with -fobjc-legacy-dispatch.
struct objc_slot {
  Class owner;
  Class cachedFor;
  const char* types;
  int version;  ///< Always zero: a slot cannot be cached.
  IMP method;
};

#ifdef __x86_64__
#define __GNUSTEP_MSGSEND__ 1

/// Cast these to the method's type. `_stret` is for a result that is returned in memory, and
/// `_fpret` for a long double.
OBJC_EXPORT id objc_msgSend(id receiver, SEL selector, ...);
OBJC_EXPORT void objc_msgSend_stret(id receiver, SEL selector, ...);
OBJC_EXPORT long double objc_msgSend_fpret(id receiver, SEL selector, ...);

#ifdef __OBJC__
// Clang applies -fno-plt to its own calls of a function only once the source has used it. That
// spares each send a jump.
__attribute__((used)) static const IMP graft_objc_send = objc_msgSend;
#endif
#endif

/// What to call with the same receiver and selector. For nil it returns an integer zero.
/// No look-up throws. If +initialize, a resolver or a forwarding hook throws, the IMP throws that
/// exception, so call it before the thread's next look-up.
OBJC_EXPORT IMP objc_msg_lookup(id receiver, SEL selector);
OBJC_EXPORT IMP objc_msg_lookup_super(struct objc_super* super, SEL selector);

/// It may change the receiver. The slot is good until the thread's next look-up.
OBJC_EXPORT struct objc_slot* objc_msg_lookup_sender(OBJC_UNRETAINED id* receiver, SEL selector,
                                                     id sender);

/// From now on `receiver`, which is kept for good, gets the messages that are sent to nil, but
/// for -retain, -release, -autorelease and -dealloc. Returns
/// the one before. Clang itself answers those whose result is a structure or floating-point.
OBJC_EXPORT id _objc_setNilReceiver(id receiver);
OBJC_EXPORT id _objc_getNilReceiver(void);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,*-identifier-naming,*-reserved-identifier)
