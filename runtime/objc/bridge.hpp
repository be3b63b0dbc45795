// Calls between C++ and Objective-C.
//
// A method of either takes two pointers and then its arguments, so when those are all scalars a
// thunk has only to change the first two. One that leads to C++ may be called at any later time,
// outside any scope, so it opens one and searches for its method again.
#pragma once

#include "runtime/objc/records.hpp"
#include "runtime/registry/front_end.hpp"

namespace graft::objc {

void become_front_end();

/// Whether Objective-C can call a method with this C++ signature.
bool is_expressible(const core::SelectorKey& key);

/// An IMP and its objc_method, for such a method. The thread is guarded.
core::Callable bridge_to_cpp(const core::MethodList& list, const core::Method& method);

/// What C++ sends to, for an object or a class.
Object& as_receiver(id object);

}  // namespace graft::objc
