#include "runtime/foundation/classes/shell.h"

// In these, `self` is the adopter or a subclass of it.
@implementation GraftClassCluster

+ (id)clusterPlaceholder {
  return nil;
}

+ (id)alloc {
  id placeholder = [self clusterPlaceholder];
  return placeholder != nil ? objc_retain(placeholder) : [self allocWithZone:nullptr];
}

+ (id)allocWithZone:(NSZone*)zone {
  id placeholder = [self clusterPlaceholder];
  return placeholder != nil ? objc_retain(placeholder) : class_createInstance(self, 0);
}

@end
