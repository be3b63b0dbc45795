#include <objc/hooks.h>

#include "runtime/foundation/calls/forwarder.hpp"
#include "runtime/foundation/calls/invocation.hpp"
#include "runtime/foundation/classes/shell.h"

using namespace graft::foundation;

@interface NSInvocation () {
 @public
  Invocation* invocation_;  // In its own extra bytes.
}
@end

namespace graft::foundation {
namespace {

Invocation& invocation_in(NSInvocation* object) {
  return *required(object->invocation_, "invocation's signature");
}

InvocationObject make_invocation_of(Class cls, const Signature& signature) {
  static_cast<void>(signature.forwarder());
  NSInvocation* object = class_createInstance(cls, Invocation::room_for(signature));
  if (object == nil) throw std::bad_alloc{};
  object->invocation_ = &Invocation::make_in(object_getIndexedIvars(object), signature);
  return {Owned{object}, object->invocation_};
}

/// The runtime's last hook. With no receiver to ask, only the selector can tell the types.
IMP forward_as_invocation(id receiver, SEL selector) {
  if (receiver == nil) {
    const char* types = sel_getType_np(selector);
    return types != nullptr ? Signature::of(types).forwarder().imp() : nullptr;
  }
  if (class_respondsToSelector(object_getClass(receiver), @selector(methodSignatureForSelector:)) ==
      NO) {
    return nullptr;
  }
  NSMethodSignature* answer = [receiver methodSignatureForSelector:selector];
  return answer != nil ? forwarder_for(receiver, selector, signature_in(answer)) : nullptr;
}

}  // namespace

InvocationObject make_invocation_object(const Signature& signature) {
  return make_invocation_of([NSInvocation class], signature);
}

void deliver_invocation(id receiver, id invocation) {
  // Or that message would be forwarded in turn, without end.
  if (class_respondsToSelector(object_getClass(receiver), @selector(forwardInvocation:)) == NO) {
    raise(Fault::invalid_argument,
          "{} has no method for {}, and no forwardInvocation:", object_getClassName(receiver),
          sel_getName([invocation selector]));
  }
  [receiver forwardInvocation:invocation];
}

}  // namespace graft::foundation

@implementation NSInvocation

+ (void)load {
  __objc_msg_forward2 = forward_as_invocation;
}

+ (NSInvocation*)invocationWithMethodSignature:(NSMethodSignature*)signature {
  return autoreleased(make_invocation_of(self, signature_in(signature)).object);
}

- (void)dealloc {
  if (invocation_ != nullptr) invocation_->~Invocation();
  [super dealloc];
}

- (NSMethodSignature*)methodSignature {
  return invocation_in(self).signature().object.get();
}

- (id)target {
  return invocation_in(self).pointer<id>(0);
}

- (void)setTarget:(id)target {
  [self setArgument:static_cast<const void*>(&target) atIndex:0];
}

- (SEL)selector {
  return invocation_in(self).pointer<SEL>(1);
}

- (void)setSelector:(SEL)selector {
  [self setArgument:static_cast<const void*>(&selector) atIndex:1];
}

- (void)getArgument:(void*)value atIndex:(NSInteger)index {
  Invocation& invocation = invocation_in(self);
  invocation.get(invocation.signature().argument(index), required(value, "value's address"));
}

- (void)setArgument:(const void*)value atIndex:(NSInteger)index {
  Invocation& invocation = invocation_in(self);
  invocation.set(invocation.signature().argument(index), required(value, "value's address"));
}

- (void)getReturnValue:(void*)value {
  Invocation& invocation = invocation_in(self);
  invocation.get(invocation.signature().result, required(value, "value's address"));
}

- (void)setReturnValue:(const void*)value {
  Invocation& invocation = invocation_in(self);
  invocation.set(invocation.signature().result, required(value, "value's address"));
}

- (BOOL)argumentsRetained {
  return BOOL{invocation_in(self).retains()};
}

- (void)retainArguments {
  invocation_in(self).retain_arguments();
}

- (void)invoke {
  invocation_in(self).invoke();
}

- (void)invokeWithTarget:(id)target {
  [self setTarget:target];
  [self invoke];
}

@end
