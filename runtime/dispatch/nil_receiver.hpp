// The object that gets the messages sent to nil.
#pragma once

#include <graft/object.hpp>

namespace graft::detail {

/// The one in the view of the thread's open scope, which keeps it alive. Null if there is none.
Object* find_nil_receiver() noexcept;

}  // namespace graft::detail
