// A root class and two categories. Run it with GRAFT_GRAPH=foo.dot to see its three method lists.
#import <Foundation/Foundation.h>

NS_ROOT_CLASS
@interface Foo
- (NSString*)foo;
- (NSString*)foobar;
@end

@implementation Foo
- (NSString*)foo {
  return @"foo";
}
- (NSString*)foobar {
  return @"the class's foobar";
}
@end

@interface Foo (Bar)
- (NSString*)bar;
@end

@implementation Foo (Bar)
- (NSString*)bar {
  return @"bar";
}
@end

@interface Foo (Override)
@end

// Clang warns of every category that overrides its own class.
#pragma clang diagnostic ignored "-Wobjc-protocol-method-implementation"
@implementation Foo (Override)
- (NSString*)foobar {
  return @"the category's foobar";
}
@end

int main(void) {
  Foo* object = class_createInstance(objc_getClass("Foo"), 0);
  NSLog(@"%@, %@, %@", [object foo], [object bar], [object foobar]);
#if !__has_feature(objc_arc)
  object_dispose(object);
#endif
  return 0;
}
