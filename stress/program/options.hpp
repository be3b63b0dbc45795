// The command line.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/process.hpp"

namespace graft::stress {

inline constexpr double default_hang_seconds = 30;

struct Options {
  std::string program;
  std::vector<const Scenario*> scenarios;
  Settings settings;  ///< Its seconds are for the whole run.
  double hang_seconds = default_hang_seconds;
  bool list = false;
  bool json = false;
  std::optional<int> board;  ///< Set in a scenario's own process: the board's file descriptor.
};

/// Or the exit status, once it has printed the help or what is wrong.
std::variant<Options, int> parse_options(int argc, char** argv);

}  // namespace graft::stress
