// Weak variables, on the core's weak references.
//
// A variable that points to an object with a header holds its side record, and so its block. Nobody
// has to find the variables when the object dies: a load sees from the count that it has.
//
//   1. Whoever swaps a pointer out of a variable lets go of that hold.
//   2. A load pins its thread, reads the variable and then the count. The hold may be gone by then,
//      so the block of an object that was ever in a variable is retired, and not freed at once.
//   3. A load never reads the class of an object that it has not retained. The pointer's highest
//      bit says that there is no count. Whether the class has its own -retain is asked at each
//      load, since a commit or object_setClass can change that.
#pragma once

#include "runtime/objc/records.hpp"

namespace graft::objc {

/// For an object with a header that is to be freed whatever its count: loads give nil from now on.
void end_life(id object);

}  // namespace graft::objc
