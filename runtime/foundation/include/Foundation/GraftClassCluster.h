// A protocol class that gives a class cluster its +alloc.
//
//   @interface Shape (Cluster) <GraftClassCluster>
//   @end
//   @implementation Shape (Cluster)
//   + (id)clusterPlaceholder { return self == [Shape class] ? placeholder : nil; }
//   @end
#pragma once

#include <Foundation/NSObject.h>

@protocol GraftClassCluster
/// What +alloc returns, retained: an object whose -init methods choose the class. Nil gives an
/// ordinary instance, as a subclass needs.
+ (id)clusterPlaceholder;
@end

GRAFT_FOUNDATION_CLASS NS_ROOT_CLASS @interface GraftClassCluster<GraftClassCluster>
+ (id)alloc;
+ (id)allocWithZone:(NSZone*)zone;
@end
