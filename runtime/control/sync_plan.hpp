// The steps that make the applied plugins those of a directory.
#pragma once

#include <span>

#include "runtime/control/plan.hpp"

namespace graft::control {

/// Throws `duplicate_patch`.
void require_distinct_names(std::span<const Candidate> candidates);

/// The candidates and their patches are in the order of the files' names. Moves the patches that it
/// needs into the plan. Throws `unknown_patch` or `bad_rank`.
void plan_sync(std::span<const Candidate> candidates, std::span<Patch> patches,
               const History::Applied& applied, Plan& plan);

}  // namespace graft::control
