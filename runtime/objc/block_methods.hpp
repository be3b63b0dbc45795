// Blocks as the implementations of methods.
//
// A thread outside any scope may call an IMP at any time after it has looked it up, so a block's
// thunk lasts for good. imp_removeBlock lets go of the block in two steps, each of which waits for
// the guards that are open:
//
//   1. It takes the block out of the thunk. No scope is left that has a method with that IMP.
//   2. It releases the block. A call that found it there has retained it, or has returned.
//
// A call that comes too late to find it runs what its method has now.
#pragma once

#include "runtime/objc/tables.hpp"

namespace graft::objc {

/// For a method that has `imp`, which need not be a block's, and is about to be given another.
void note_former_method(IMP imp, Method method, const TableLock& lock);

}  // namespace graft::objc
