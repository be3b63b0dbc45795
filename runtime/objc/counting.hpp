// What the rest of the front end needs of reference counts and pools.
#pragma once

#include "runtime/objc/records.hpp"

namespace graft::objc {

/// objc_autoreleaseReturnValue, for a function that was tail-called and will return to `caller`.
id autorelease_result(id object, const void* caller);

}  // namespace graft::objc
