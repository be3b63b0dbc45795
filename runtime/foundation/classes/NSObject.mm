#include "runtime/foundation/calls/signature.hpp"
#include "runtime/foundation/classes/shell.h"

namespace graft::foundation {
namespace {

NSMethodSignature* signature_for(Class cls, SEL selector) {
  const char* types = method_getTypeEncoding(class_getInstanceMethod(cls, selector));
  return types != nullptr ? Signature::of(types).object.get() : nil;
}

template <class... Args>
id perform(id receiver, SEL selector, Args... args) {
  const IMP imp = objc_msg_lookup(receiver, required(selector, "selector"));
  return reinterpret_cast<id (*)(id, SEL, Args...)>(reinterpret_cast<void (*)()>(imp))(
      receiver, selector, args...);
}

}  // namespace
}  // namespace graft::foundation

using namespace graft::foundation;

// A class is an object too, and has the instance methods wherever it has no class method.
@implementation NSObject

+ (void)load {
  // Blocks and protocols have root classes of their own, and are described and compared all the
  // same.
  for (const char* name : {"_NSBlock", "Protocol"}) {
    for (SEL selector : {
           @selector(class), @selector(self), @selector(hash), @selector(isEqual:),
               @selector(description), @selector(debugDescription), @selector(isProxy),
               @selector(isKindOfClass:), @selector(isMemberOfClass:),
               @selector(respondsToSelector:), @selector(doesNotRecognizeSelector:)
         }) {
      Method method = class_getInstanceMethod(self, selector);
      class_addMethod(objc_lookUpClass(name), selector, method_getImplementation(method),
                      method_getTypeEncoding(method));
    }
  }
}

+ (void)initialize {
}

+ (void)_TrivialAllocInit {
}

+ (instancetype)alloc {
  return [self allocWithZone:nullptr];
}

+ (instancetype)allocWithZone:(NSZone*)zone {
  return class_createInstance(self, 0);
}

+ (instancetype)new {
  id object = [self alloc];
  return object != nil ? [object init] : nil;
}

- (instancetype)init {
  return self;
}

- (void)_TrivialDealloc {
}

- (void)dealloc {
  object_dispose(self);
}

- (void)_ARCCompliantRetainRelease {
}

- (instancetype)retain {
  return _objc_rootRetain(self);
}

- (oneway void)release {
  _objc_rootRelease(self);
}

- (instancetype)autorelease {
  return _objc_rootAutorelease(self);
}

- (NSUInteger)retainCount {
  return _objc_rootRetainCount(self);
}

- (id)copy {
  return [static_cast<id>(self) copyWithZone:nullptr];
}

- (id)mutableCopy {
  return [static_cast<id>(self) mutableCopyWithZone:nullptr];
}

+ (id)copyWithZone:(NSZone*)zone {
  return self;
}

+ (Class)class {
  return self;
}

- (Class)class {
  return object_getClass(self);
}

+ (Class)superclass {
  return class_getSuperclass(self);
}

- (Class)superclass {
  return class_getSuperclass([self class]);
}

- (instancetype)self {
  return self;
}

- (BOOL)isProxy {
  return NO;
}

- (BOOL)isEqual:(id)other {
  return BOOL{self == other};
}

- (NSUInteger)hash {
  return reinterpret_cast<NSUInteger>(self);
}

+ (NSString*)description {
  return NSStringFromClass(self);
}

- (NSString*)description {
  return [NSString
      stringWithFormat:@"<%s: %p>", class_getName([self class]), static_cast<void*>(self)];
}

- (NSString*)debugDescription {
  return [self description];
}

+ (BOOL)isSubclassOfClass:(Class)cls {
  return BOOL{descends_from(self, cls)};
}

- (BOOL)isKindOfClass:(Class)cls {
  return BOOL{descends_from(object_getClass(self), cls)};
}

+ (BOOL)isMemberOfClass:(Class)cls {
  return BOOL{object_getClass(self) == cls};
}

- (BOOL)isMemberOfClass:(Class)cls {
  return BOOL{[self class] == cls};
}

+ (BOOL)conformsToProtocol:(Protocol*)protocol {
  Class level = self;
  while (level != Nil && class_conformsToProtocol(level, protocol) == NO)
    level = class_getSuperclass(level);
  return BOOL{level != Nil};
}

- (BOOL)conformsToProtocol:(Protocol*)protocol {
  return [[self class] conformsToProtocol:protocol];
}

+ (BOOL)instancesRespondToSelector:(SEL)selector {
  return class_respondsToSelector(self, selector);
}

- (BOOL)respondsToSelector:(SEL)selector {
  return class_respondsToSelector(object_getClass(self), selector);
}

+ (IMP)instanceMethodForSelector:(SEL)selector {
  return class_getMethodImplementation(self, required(selector, "selector"));
}

- (IMP)methodForSelector:(SEL)selector {
  if ([self methodSignatureForSelector:required(selector, "selector")] != nil)
    return objc_msg_lookup(self, selector);
  return class_getMethodImplementation(object_getClass(self), selector);
}

+ (NSMethodSignature*)instanceMethodSignatureForSelector:(SEL)selector {
  return signature_for(self, selector);
}

- (NSMethodSignature*)methodSignatureForSelector:(SEL)selector {
  return signature_for(object_getClass(self), selector);
}

- (id)performSelector:(SEL)selector {
  return perform(self, selector);
}

- (id)performSelector:(SEL)selector withObject:(id)object {
  return perform(self, selector, object);
}

- (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second {
  return perform(self, selector, first, second);
}

+ (void)_TrivialResolvers {
}

+ (BOOL)resolveInstanceMethod:(SEL)selector {
  return NO;
}

+ (BOOL)resolveClassMethod:(SEL)selector {
  return NO;
}

- (id)forwardingTargetForSelector:(SEL)selector {
  return nil;
}

- (void)forwardInvocation:(NSInvocation*)invocation {
  [self doesNotRecognizeSelector:[required(invocation, "invocation") selector]];
}

- (void)doesNotRecognizeSelector:(SEL)selector {
  const bool is_class = object_isClass(self) != NO;
  raise(Fault::invalid_argument, "{}[{} {}]: unrecognized selector sent to {} {}",
        is_class ? '+' : '-', object_getClassName(self),
        sel_getName(required(selector, "selector")), is_class ? "class" : "instance",
        static_cast<const void*>(self));
}

@end
