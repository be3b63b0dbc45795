#import <Foundation/Foundation.h>

int main(void) {
  NSLog(@"%@", @"Hello, World!");
  return 0;
}
