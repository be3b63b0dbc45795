// String literals, which lie in their libraries with no header. Under the table lock.
#pragma once

#include "runtime/objc/records.hpp"

namespace graft::objc {

/// The image's own classes are known.
void load_literals(const compiled::Image& image);

/// Whether literals have that class, or will be given it.
bool is_class_of_literals(Class cls);

/// For a class that has been registered: if it is NSConstantString, literals with no class get it.
void offer_to_literals(Class cls);

}  // namespace graft::objc
