// Which shared library the calling code is in, for those that graft may unmap.
#pragma once

#include <graft/export.hpp>

namespace graft::concurrent {
class SpreadCount;
}

namespace graft::detail {

/// Counts what needs a plugin's code mapped: its methods, objects, exceptions and deferred actions.
using CodeUses = concurrent::SpreadCount;

/// The loader sets an unloadable plugin's copy before it runs any of its code. Null elsewhere.
GRAFT_LOCAL inline CodeUses* this_code = nullptr;

}  // namespace graft::detail
