// Making strings. +alloc gives a placeholder, whose initialisers look at the input and return a
// string of the class that suits it.
#include <span>

#include "concurrent/checker/hooks.hpp"
#include "runtime/foundation/classes/shell.h"
#include "runtime/foundation/format/format.hpp"
#include "runtime/foundation/text/contents.hpp"
#include "runtime/foundation/text/encodings.hpp"
#include "runtime/foundation/text/unicode.hpp"

using namespace graft::foundation;

/// There is one, and it is not counted.
@interface GraftStringPlaceholder : NSString
@end

namespace graft::foundation {
namespace {

GraftStringPlaceholder* placeholder = nil;
Class public_class = Nil;

/// An initialiser of the cluster's is to answer for `receiver`.
void require_placeholder(id receiver, SEL selector) {
  if (receiver == placeholder) [[likely]]
    return;
  const Owned consumed{receiver};
  raise_abstract(receiver, selector);
}

/// What +alloc would give, without the messages if that is the placeholder.
NSString* allocated(Class cls) { return cls == public_class ? placeholder : [cls alloc]; }

}  // namespace
}  // namespace graft::foundation

@implementation GraftStringPlaceholder

+ (void)load {
  public_class = class_getSuperclass(self);
  placeholder = class_createInstance(self, 0);
  graft::concurrent::checker::anchor(placeholder);
}

- (instancetype)init {
  return static_cast<id>(@"");
}

- (instancetype)retain {
  return self;
}

- (oneway void)release {
}

@end

@implementation NSString (ClassCluster)

// Its own members too, for [[string class] stringWith...].
+ (id)clusterPlaceholder {
  return self == public_class || string_classes.has(self) ? placeholder : nil;
}

@end

@implementation NSString (Creation)

+ (instancetype)string {
  return objc_autorelease([allocated(self) init]);
}

+ (instancetype)stringWithString:(NSString*)string {
  return objc_autorelease([allocated(self) initWithString:string]);
}

+ (instancetype)stringWithUTF8String:(const char*)bytes {
  return objc_autorelease([allocated(self) initWithUTF8String:bytes]);
}

+ (instancetype)stringWithCString:(const char*)bytes encoding:(NSStringEncoding)encoding {
  return objc_autorelease([allocated(self) initWithCString:bytes encoding:encoding]);
}

+ (instancetype)stringWithCharacters:(const unichar*)characters length:(NSUInteger)length {
  return objc_autorelease([allocated(self) initWithCharacters:characters length:length]);
}

+ (instancetype)stringWithFormat:(NSString*)text, ... {
  GRAFT_ARGUMENTS(arguments, text);
  return [self stringWithFormat:text arguments:arguments];
}

+ (instancetype)stringWithFormat:(NSString*)text arguments:(va_list)arguments {
  return objc_autorelease([allocated(self) initWithFormat:text arguments:arguments]);
}

- (instancetype)initWithString:(NSString*)string {
  require_placeholder(self, _cmd);
  return Contents::is_built_in(string) ? objc_retain(string)
                                       : copy_of_subclass(required(string, "string")).release();
}

- (instancetype)initWithUTF8String:(const char*)bytes {
  if (self == placeholder) return from_bytes(required(bytes, "C string"), Encoding::utf8).release();
  return [self initWithCString:bytes encoding:NSUTF8StringEncoding];
}

- (instancetype)initWithCString:(const char*)bytes encoding:(NSStringEncoding)encoding {
  return [self initWithBytes:bytes length:strlen(required(bytes, "C string")) encoding:encoding];
}

- (instancetype)initWithBytes:(const void*)bytes
                       length:(NSUInteger)length
                     encoding:(NSStringEncoding)encoding {
  require_placeholder(self, _cmd);
  const void* first = length != 0 ? required(bytes, "address of the bytes") : "";
  return from_bytes({static_cast<const char*>(first), length}, Encoding{encoding}).release();
}

- (instancetype)initWithCharacters:(const unichar*)characters length:(NSUInteger)length {
  require_placeholder(self, _cmd);
  if (length != 0) required(characters, "address of the characters");
  std::span all{reinterpret_cast<const char32_t*>(characters), length};
  while (!all.empty() && all.front() == U'\uFEFF') all = all.subspan(1);
  return from_characters(all).release();
}

- (instancetype)initWithFormat:(NSString*)text, ... {
  GRAFT_ARGUMENTS(arguments, text);
  return [self initWithFormat:text arguments:arguments];
}

- (instancetype)initWithFormat:(NSString*)text arguments:(va_list)arguments {
  Owned string = format(text, arguments);
  return self == placeholder ? string.release() : [self initWithString:string.get()];
}

@end
