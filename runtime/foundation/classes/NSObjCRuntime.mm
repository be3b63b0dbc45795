#include <cerrno>

#include "runtime/foundation/classes/shell.h"
#include "runtime/foundation/format/format.hpp"
#include "runtime/foundation/text/contents.hpp"
#include "runtime/foundation/text/unicode.hpp"

namespace graft::foundation {
namespace {

/// Null for nil, and for text that a C string cannot hold.
const char* name_in(NSString* name) {
  const bool fits = name != nil && !Contents{name}.utf8().contains('\0');
  return fits ? [name UTF8String] : nullptr;
}

}  // namespace

NSString* string_from(const char* bytes) {
  return bytes != nullptr ? autoreleased(from_any_bytes(bytes)) : nil;
}

}  // namespace graft::foundation

using namespace graft::foundation;

NSString* NSStringFromRange(NSRange range) {
  return [NSString stringWithFormat:@"{%lu, %lu}", range.location, range.length];
}

NSString* NSStringFromSelector(SEL selector) {
  return selector != nullptr ? string_from(sel_getName(selector)) : nil;
}

NSString* NSStringFromClass(Class cls) {
  return cls != Nil ? string_from(class_getName(cls)) : nil;
}

NSString* NSStringFromProtocol(Protocol* protocol) {
  return protocol != nil ? string_from(protocol_getName(protocol)) : nil;
}

SEL NSSelectorFromString(NSString* name) { return sel_registerName(name_in(name)); }
Class NSClassFromString(NSString* name) { return objc_getClass(name_in(name)); }
Protocol* NSProtocolFromString(NSString* name) { return objc_getProtocol(name_in(name)); }

void NSLog(NSString* text, ...) {
  GRAFT_ARGUMENTS(arguments, text);
  NSLogv(text, arguments);
}

void NSLogv(NSString* text, va_list arguments) {
  const int error_number = errno;
  // For the descriptions, so that a thread with no pool of its own can log without end.
  const std::unique_ptr<void, void (*)(void*)> pool{objc_autoreleasePoolPush(),
                                                    objc_autoreleasePoolPop};
  errno = error_number;
  log_line(Contents{format(text, arguments).get()}.utf8());
  errno = error_number;
}
