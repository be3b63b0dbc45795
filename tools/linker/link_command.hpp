// The command line that a compiler driver gives to the linker, and running the real linker.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace graft::linker {

struct LinkCommand {
  /// Expands the response files (`@file`) among `driver_arguments`.
  explicit LinkCommand(std::span<char* const> driver_arguments);

  std::vector<std::string> arguments;  ///< Without `strip_option`.
  std::filesystem::path output_file = "a.out";
  std::filesystem::path dependency_file;  ///< The value of --dependency-file, or empty.
  std::string strip_option;  ///< The option of `strip` for a link with -s or -S, or empty.
  bool is_shared_library = false;
  bool is_final_link = true;  ///< False for a partial link, and for a query such as --version.
};

/// Returns `arguments` in the syntax of a response file.
[[nodiscard]] std::string format_response_file(std::span<const std::string> arguments);

/// Searches the compiler's directories and then PATH for the program `name`, as the driver would
/// have without this wrapper. Throws std::runtime_error if there is none.
[[nodiscard]] std::filesystem::path find_program(const std::string& name);

/// Returns the program's exit status. Throws std::system_error if it cannot be started.
[[nodiscard]] int run_program(const std::filesystem::path& program,
                              std::vector<std::string> arguments);

}  // namespace graft::linker
