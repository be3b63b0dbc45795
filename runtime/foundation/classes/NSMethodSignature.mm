#include <functional>

#include "runtime/foundation/calls/signature.hpp"
#include "runtime/foundation/classes/shell.h"

using namespace graft::foundation;

@interface NSMethodSignature () {
 @public
  const Signature* signature_;
}
@end

namespace graft::foundation {

Owned make_signature_object(const Signature& signature) {
  NSMethodSignature* object = [NSMethodSignature alloc];
  object->signature_ = &signature;
  return Owned{object};
}

const Signature& signature_in(id object) {
  if (!descends_from(object_getClass(required(object, "signature")), [NSMethodSignature class])) {
    raise(Fault::invalid_argument, "an instance of {} is not an NSMethodSignature",
          object_getClassName(object));
  }
  return *required(static_cast<NSMethodSignature*>(object)->signature_, "signature's encoding");
}

}  // namespace graft::foundation

@implementation NSMethodSignature

+ (NSMethodSignature*)signatureWithObjCTypes:(const char*)types {
  return Signature::of(types).object.get();
}

- (NSUInteger)numberOfArguments {
  return signature_in(self).arguments.size();
}

- (const char*)getArgumentTypeAtIndex:(NSUInteger)index {
  return signature_in(self).argument(static_cast<long>(index)).type.c_str();
}

- (NSUInteger)frameLength {
  return signature_in(self).frame_size;
}

- (const char*)methodReturnType {
  return signature_in(self).result.type.c_str();
}

- (NSUInteger)methodReturnLength {
  return signature_in(self).result.size;
}

- (BOOL)isOneway {
  return BOOL{signature_in(self).result.type.starts_with('V')};
}

- (BOOL)isEqual:(id)other {
  return BOOL{object_getClass(other) == object_getClass(self) &&
              signature_in(other).plain_text == signature_in(self).plain_text};
}

- (NSUInteger)hash {
  return std::hash<std::string>{}(signature_in(self).plain_text);
}

- (NSString*)description {
  return string_from(signature_in(self).plain_text.c_str());
}

@end
