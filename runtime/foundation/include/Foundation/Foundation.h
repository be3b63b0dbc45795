// graft's Foundation: the least that ordinary Objective-C programs need, with or without ARC.
#pragma once

// It is also read as C, and its names are Objective-C's.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)

/// 10,000 times graft's major version, plus 100 times the minor, plus the patch level.
#define GRAFT_FOUNDATION_VERSION 100

#include <Foundation/GraftClassCluster.h>
#include <Foundation/GraftFormat.h>
#include <Foundation/NSAutoreleasePool.h>
#include <Foundation/NSException.h>
#include <Foundation/NSInvocation.h>
#include <Foundation/NSMethodSignature.h>
#include <Foundation/NSObjCRuntime.h>
#include <Foundation/NSObject.h>
#include <Foundation/NSString.h>

// NOLINTEND(bugprone-macro-parentheses,modernize-*,performance-enum-size,*-identifier-naming)
