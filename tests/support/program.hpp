// Running another program from a test, in a scratch directory.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "runtime/support/descriptor.hpp"

namespace graft::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// For a system call.
template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), call};
  return result;
}

/// A new one, with a path that is short enough for a socket's address. It also sets the umask, so
/// that other users can write to nothing that the test makes.
fs::path scratch_directory();

std::string contents_of(const fs::path& file);
void write_file(const fs::path& file, const std::string& bytes);

struct Ended {
  int status = 0;  ///< The exit code, or minus the signal.
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Ended& ended);

/// Ended with that status, and printed each of the phrases on either stream.
testing::AssertionResult ends(const Ended& ended, int status, const Words& phrases = {});

class Process {
 public:
  /// Its whole environment is PATH, the sanitizers' options and `settings`.
  Process(Words arguments, const fs::path& directory, Words settings = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const noexcept { return id_; }
  Ended wait();
  Ended kill();

 private:
  detail::Descriptor out_;
  detail::Descriptor err_;
  pid_t id_ = 0;
};

}  // namespace graft::test
