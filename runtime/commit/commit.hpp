// Commits and dry runs, from start to end.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <graft/change.hpp>

#include "runtime/commit/hook_failure.hpp"
#include "runtime/registry/registry.hpp"

namespace graft::detail {

/// An empty change is no commit, and returns the present version. The hooks that threw are stored
/// in `failed_hooks`, unless that is null.
Version commit(Registry& registry, const Change& change,
               const std::function<void()>& before_hooks = {},
               std::vector<HookFailure>* failed_hooks = nullptr);

DryRun dry_run(Registry& registry, const Change& change);

/// Counts it and traces it. Hold no lock.
void note_refusal(const Error& refusal, const std::function<std::string()>& subject) noexcept;

std::uint64_t refused_commits() noexcept;

}  // namespace graft::detail
