// Hello World with one release forgotten. Run it with GRAFT_CHECK_LEAKS=1.
#import <Foundation/Foundation.h>

@interface Greeter : NSObject
- (void)greet:(NSString*)name;
@end

@implementation Greeter
- (void)greet:(NSString*)name {
  NSString* greeting = [[NSString alloc] initWithFormat:@"Hello, %@!", name];
  NSLog(@"%@", greeting);
  // [greeting release] belongs here.
}
@end

int main(void) {
  Greeter* greeter = [Greeter new];
  [greeter greet:@"World"];
  [greeter release];
  return 0;
}
