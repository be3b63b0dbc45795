#include <objc/objc-exception.h>

#include <array>

#include <graft/concurrent/atomic.hpp>

#include "runtime/foundation/classes/shell.h"
#include "runtime/foundation/format/format.hpp"
#include "runtime/foundation/text/unicode.hpp"

NSExceptionName const NSGenericException = @"NSGenericException";
NSExceptionName const NSRangeException = @"NSRangeException";
NSExceptionName const NSInvalidArgumentException = @"NSInvalidArgumentException";
NSExceptionName const NSInternalInconsistencyException = @"NSInternalInconsistencyException";
NSExceptionName const NSCharacterConversionException = @"NSCharacterConversionException";

namespace graft::foundation {
namespace {

constinit concurrent::Atomic<NSUncaughtExceptionHandler*> uncaught_handler{nullptr};

NSString* copy_unless_nil(NSString* string) { return string != nil ? [string copy] : nil; }

[[noreturn]] void throw_new(Class cls, NSExceptionName name, const Owned& reason) {
  NSException* exception = [cls exceptionWithName:name reason:reason.get() userInfo:nil];
  [exception raise];
  objc_exception_throw(exception);  // If a subclass's -raise has returned.
}

void report_uncaught(id thrown) {
  if (!descends_from(object_getClass(thrown), [NSException class])) {
    if (descends_from(object_getClass(thrown), [NSObject class]))
      NSLog(@"Uncaught exception %@", thrown);
    return;
  }
  NSException* exception = thrown;
  if (NSUncaughtExceptionHandler* handler = NSGetUncaughtExceptionHandler()) handler(exception);
  NSLog(@"Uncaught exception %@: %@", [exception name], [exception reason]);
}

}  // namespace

void raise_with(Fault fault, std::string_view reason) {
  const std::array names{NSRangeException, NSInvalidArgumentException,
                         NSInternalInconsistencyException, NSCharacterConversionException};
  throw_new([NSException class], names.at(static_cast<std::size_t>(fault)), from_any_bytes(reason));
}

}  // namespace graft::foundation

using namespace graft::foundation;

void NSSetUncaughtExceptionHandler(NSUncaughtExceptionHandler* handler) {
  uncaught_handler.store(handler, std::memory_order_release);
}

NSUncaughtExceptionHandler* NSGetUncaughtExceptionHandler() {
  // Acquire pairs with the store above: what the handler needs is set up.
  return uncaught_handler.load(std::memory_order_acquire);
}

@implementation NSException

@synthesize name = name_, reason = reason_, userInfo = userInfo_;

+ (void)load {
  objc_setUncaughtExceptionHandler(report_uncaught);
}

+ (instancetype)exceptionWithName:(NSExceptionName)name
                           reason:(NSString*)reason
                         userInfo:(id)userInfo {
  return objc_autorelease([[self alloc] initWithName:name reason:reason userInfo:userInfo]);
}

- (instancetype)initWithName:(NSExceptionName)name reason:(NSString*)reason userInfo:(id)userInfo {
  name_ = copy_unless_nil(name);
  reason_ = copy_unless_nil(reason);
  userInfo_ = objc_retain(userInfo);
  return self;
}

- (void)dealloc {
  objc_release(name_);
  objc_release(reason_);
  objc_release(userInfo_);
  [super dealloc];
}

+ (void)raise:(NSExceptionName)name format:(NSString*)text, ... {
  GRAFT_ARGUMENTS(arguments, text);
  [self raise:name format:text arguments:arguments];
}

+ (void)raise:(NSExceptionName)name format:(NSString*)text arguments:(va_list)arguments {
  throw_new(self, name, format(text, arguments));
}

- (void)raise {
  @throw self;
}

- (id)copyWithZone:(NSZone*)zone {
  return objc_retain(self);
}

- (NSString*)description {
  NSString* text = [self reason];
  return text != nil ? text : [self name];
}

@end
