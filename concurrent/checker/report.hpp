// Finding the leaks among the ledger's blocks, and writing them up.
#pragma once

#include <graft/concurrent/leaks.hpp>

namespace graft::concurrent::checker {

/// Frees what is retired, unless open guards hold it up for long. Then it stays anchored.
void free_retired();

/// The blocks allocated between the marks that no anchored block leads to.
LeakReport report_between(LeakMark since, LeakMark until);

}  // namespace graft::concurrent::checker
