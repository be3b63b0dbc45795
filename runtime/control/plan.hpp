// A change on its way from an operator's request to its commit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <graft/change.hpp>

#include "runtime/control/directories.hpp"
#include "runtime/control/history.hpp"

namespace graft::control {

/// A plugin's file that has passed all the checks which run none of its code.
struct Candidate {
  PluginDirectories::File file;
  std::string sha256;
  std::string name;
};

struct Plan {
  void add(Patch patch, bool is_applied) {
    if (is_applied) {
      change.replace(std::move(patch));
    } else {
      change.apply(std::move(patch));
    }
  }

  Change change;
  std::vector<Step> steps;       // Each is added as soon as it is known, for the log of a refusal.
  std::optional<Version> basis;  // Set if it depends on what is applied.
  std::vector<std::string> skipped;
  std::vector<Patch> loaded;  // By a sync. Freeing the unused ones would delay the commit.
  bool is_outdated = false;   // What it was being made from has changed already.
  std::optional<Error> error_unless_forced;
};

}  // namespace graft::control
