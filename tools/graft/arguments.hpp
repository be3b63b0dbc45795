// The command line.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <graft/control/client.hpp>

namespace graft::command {

enum class Exit : std::uint8_t {
  done = 0,
  refused = 1,
  usage = 2,
  unreachable = 3,
  stale_version = 4,
  not_drained = 5,
  bad_plugin = 6,
  unknown_outcome = 7,
  hook_failed = 8,
};

/// What ends the command with a message. `code` is for --json, as in the endpoint's errors.
struct Failure : std::runtime_error {
  Failure(std::string error_code, const std::string& message)
      : std::runtime_error(message), code(std::move(error_code)) {}

  std::string code;
};

struct Invocation {
  std::string command;
  bool is_change = false;
  control::Parameters parameters;  ///< As the endpoint names them.

  std::vector<std::string> plugin_files;  ///< For `check`, as are `host_files`.
  std::vector<std::string> host_files;

  std::string socket;
  double timeout_seconds = 60;  ///< With the time of a --wait added.
  bool json = false;
  bool svg = false;
};

/// Returns false if all that was asked for is the help or the version, which it has printed. Throws
/// a Failure, having set `json` by then.
bool parse_arguments(int count, const char* const* arguments, Invocation& invocation);

}  // namespace graft::command
