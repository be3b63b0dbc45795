// Running other programs.
#pragma once

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace graft::bench {

/// Runs a shell command and returns its output, or throws. Paths reach it through the environment.
inline std::string output_of(const std::string& command) {
  std::string output;
  std::FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  if (pipe == nullptr) throw std::runtime_error{"cannot start a shell"};
  std::array<char, 16'384> part{};
  while (std::feof(pipe) == 0 && std::ferror(pipe) == 0)
    output.append(part.data(), std::fread(part.data(), 1, part.size(), pipe));
  if (pclose(pipe) != 0) throw std::runtime_error{"this failed: " + command};
  return output;
}

inline void set_variable(const char* name, const char* value) {
  setenv(name, value, 1);  // NOLINT(concurrency-mt-unsafe): no other thread reads them meanwhile.
}

}  // namespace graft::bench
