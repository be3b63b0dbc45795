// Running each scenario in a process of its own, and watching it.
#pragma once

#include "program/options.hpp"
#include "program/outcome.hpp"

namespace graft::stress {

/// Shows progress if standard error is a terminal. SIGINT or SIGTERM ends the run early, with a
/// report. Throws std::system_error if the system refuses a process.
Report run_scenarios(const Options& options);

}  // namespace graft::stress
