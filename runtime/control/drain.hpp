// Waiting for the code that a commit took away.
#pragma once

#include <chrono>
#include <span>
#include <vector>

#include <graft/concurrent/retire.hpp>
#include <graft/plugin.hpp>

#include "runtime/control/history.hpp"

namespace graft::control {

class Connection;

struct Drain {
  /// No scope from before the commit is open, and each old plugin is unmapped or resident.
  bool is_complete = false;
  std::vector<concurrent::Holder> threads;  ///< If it is not complete.
  std::vector<LoadedPlugin> plugins;        ///< The old ones that are still mapped.
};

/// Call it after the commit. It gives up early if the client leaves or the endpoint stops.
Drain await_drain(std::span<const SharedRevision> departed, const History& history,
                  std::chrono::milliseconds timeout, const Connection& client);

}  // namespace graft::control
