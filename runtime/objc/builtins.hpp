// The classes that the runtime itself has. They are defined as the library loads.
#pragma once

#include "runtime/objc/records.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): clang names these.
extern "C" {
GRAFT_API extern objc_class _NSConcreteStackBlock;
GRAFT_API extern objc_class _NSConcreteGlobalBlock;
GRAFT_API extern objc_class _NSConcreteMallocBlock;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace graft::objc {

extern objc_class class_of_protocols;

/// That of a string literal whose own has yet to come.
extern objc_class literal_class;

/// An object that takes over a reference to `object`, and releases that when it is freed.
id make_releaser(id object);

}  // namespace graft::objc
