// Makes nil behave as Ruby's does: a message to it raises. With an argument, nothing catches that.
#import <Foundation/Foundation.h>

static void add_method(Class cls, SEL selector, id block) {
  const char* types = method_getTypeEncoding(class_getClassMethod([NSObject class], selector));
  class_addMethod(cls, selector, imp_implementationWithBlock(block), types);
}

static void make_nil_raise(void) {
  Class nil_class = objc_allocateClassPair([NSObject class], "NilClass", 0);
  add_method(nil_class, @selector(methodSignatureForSelector:), ^(id self, SEL selector) {
    return [NSObject instanceMethodSignatureForSelector:@selector(description)];
  });
  add_method(nil_class, @selector(forwardInvocation:), ^(id self, NSInvocation* invocation) {
    [NSException raise:NSInternalInconsistencyException
                format:@"undefined method '%@' for nil", NSStringFromSelector(invocation.selector)];
  });
  _objc_setNilReceiver([nil_class new]);
}

int main(int argc, char** argv) {
  NSString* name = nil;
  make_nil_raise();
  if (argc > 1) [name isEqualToString:@(argv[1])];
  @try {
    [(id)nil isEqualToString:@"Cat"];  // NOLINT(bugprone-casting-through-void): that is nil.
  } @catch (NSException* exception) {
    NSLog(@"%@: %@", exception.name, exception.reason);
    return 0;
  }
  return 1;
}
