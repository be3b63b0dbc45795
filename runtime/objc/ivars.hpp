// Where instance variables lie. Under the table lock.
#pragma once

#include "runtime/objc/classes.hpp"

namespace graft::objc {

/// Moves a class's variables to after those of its superclass, which is laid out already.
void lay_out(ClassInfo& info);

/// Whether the instances of a class, as they are, could have `super` as their superclass.
bool fits_under(const ClassInfo& info, const ClassInfo& super);

}  // namespace graft::objc
