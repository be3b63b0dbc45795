// Failures of the hooks that run after a commit: on_load, and Objective-C's +load.
#pragma once

#include <exception>
#include <string>
#include <utility>
#include <vector>

#include <graft/export.hpp>

namespace graft::detail {

struct HookFailure {
  std::string patch;
  std::string hook;   ///< As in `the on_load hook of class "Cart"` or `+[Till load]`.
  std::string cause;  ///< The exception's `what()`.

  bool operator==(const HookFailure&) const = default;
};

/// Thrown by a language binding's on_load hook that runs several of the user's hooks, so that each
/// failure is reported under its own name. The commit fills in `patch`.
struct GRAFT_API NestedHookFailures : std::exception {
  explicit NestedHookFailures(std::vector<HookFailure> nested) : failures(std::move(nested)) {}

  std::vector<HookFailure> failures;
};

/// Returns a `HookFailure::cause`. Call it only in a catch block.
GRAFT_API std::string describe_current_exception();

}  // namespace graft::detail
