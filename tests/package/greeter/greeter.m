// A class, a category, a block and an exception, with nothing but graft-objc.
#include <objc/runtime.h>
#include <stdio.h>

OBJC_ROOT_CLASS
@interface Greeter {
  Class isa;
}
@end

@implementation Greeter
@end

@implementation Greeter (Speech)
+ (void)greet:(void (^)(const char*))say {
  say("hello");
  @throw (id)self;
}
@end

int main(void) {
  @try {
    [Greeter greet:^(const char* text) {
      puts(text);
    }];
  } @catch (id thrown) {
    printf("caught a %s\n", class_getName(thrown));
  }
}
