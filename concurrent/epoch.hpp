// The reclaimer's side of the epoch protocol. guard.hpp has the reader's.
//
// The reclaimer takes what has been unlinked and retired, calls `advance_epoch` and stamps it with
// the result, E. It may free it once `oldest_pin` is above E, because each reader is then one of:
//
//   1. pinned above E. It read the epoch after the advance, so it sees the unlink.
//   2. seen unpinned, and done. Its release of the pin comes before the free.
//   3. seen unpinned, and about to pin. With membarrier, its pin was not visible after the barrier,
//      so its reads come after the barrier too. Without, its exchange follows the scan's own
//      read-modify-write of that pin and acquires from it. Either way it sees the unlink.
#pragma once

#include <graft/concurrent/guard.hpp>

namespace graft::concurrent::detail {

/// Ends the current epoch and returns it.
Epoch advance_epoch() noexcept;

/// The epoch of the oldest open guard or hold, or the current one if there is none.
Epoch oldest_pin() noexcept;

}  // namespace graft::concurrent::detail
