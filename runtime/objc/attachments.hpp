// An object's associated objects and its @synchronized lock.
//
// They hang on its side record, so objects share no table and no lock. One with no header lasts for
// good, and has them in the interned records, by address.
#pragma once

#include "runtime/objc/records.hpp"

namespace graft::objc {

/// Releases the associated objects of one that is being freed. The thread is in a scope.
void end_attachments(id object) noexcept;

}  // namespace graft::objc
