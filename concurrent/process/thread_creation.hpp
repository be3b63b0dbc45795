// Whether this process may create a thread.
#pragma once

#include <graft/export.hpp>

namespace graft::concurrent {

/// Returns false only under ThreadSanitizer, which terminates a process that creates a thread after
/// a multithreaded fork. The child handlers of ForkStage::reclaimer and earlier rows may call it.
GRAFT_API bool can_create_threads() noexcept;

}  // namespace graft::concurrent
