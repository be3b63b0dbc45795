#include "tools/linker/link_command.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <ranges>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace graft::linker {
namespace {

constexpr int max_response_file_depth = 32;

/// Splits at white space, with the quotes and backslashes that GNU tools accept.
std::vector<std::string> parse_response_file(std::istream& file) {
  std::vector<std::string> arguments;
  bool is_in_argument = false;
  char quote = '\0';
  for (char character = '\0'; file.get(character);) {
    if (quote == '\0' && std::isspace(static_cast<unsigned char>(character)) != 0) {
      is_in_argument = false;
      continue;
    }
    if (!std::exchange(is_in_argument, true)) arguments.emplace_back();
    const bool is_escaped = character == '\\' && file.get(character);
    const bool is_quote =
        quote == '\0' ? character == '"' || character == '\'' : character == quote;
    if (is_quote && !is_escaped) {
      quote = quote == '\0' ? character : '\0';
    } else {
      arguments.back() += character;
    }
  }
  return arguments;
}

void append_expanded(const std::string& argument, std::vector<std::string>& arguments, int depth) {
  std::ifstream file;
  if (argument.starts_with('@') && depth < max_response_file_depth) file.open(argument.substr(1));
  if (!file.is_open()) {
    arguments.push_back(argument);
    return;
  }
  for (const std::string& inner : parse_response_file(file))
    append_expanded(inner, arguments, depth + 1);
}

/// Returns the directories in which the compiler driver looks for a program, in its order.
std::vector<std::filesystem::path> list_program_directories() {
  std::vector<std::filesystem::path> directories;
  const auto append_variable = [&](const char* variable) {
    const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): one thread.
    if (value == nullptr) return;
    for (const auto directory : std::string_view{value} | std::views::split(':'))
      directories.emplace_back(std::string_view{directory});
  };
  append_variable("COMPILER_PATH");
  // Clang prefers the lld that is installed beside it. One of an older release cannot read its
  // bitcode.
  std::error_code error;
  const std::filesystem::path driver =
      std::filesystem::read_symlink("/proc/" + std::to_string(getppid()) + "/exe", error);
  if (driver.filename().native().starts_with("clang")) directories.push_back(driver.parent_path());
  append_variable("PATH");
  return directories;
}

}  // namespace

LinkCommand::LinkCommand(std::span<char* const> driver_arguments) {
  std::vector<std::string> expanded;
  for (const char* argument : driver_arguments) append_expanded(argument, expanded, 0);
  // g++ says in the environment that it optimises at link time, and clang in a plugin option.
  const char* gcc_options = std::getenv("COLLECT_GCC_OPTIONS");  // NOLINT(concurrency-mt-unsafe)
  bool is_optimizing = gcc_options != nullptr && std::string_view{gcc_options}.contains("'-flto");
  for (std::string& argument : expanded) {
    const std::string_view previous = arguments.empty() ? std::string_view{} : arguments.back();
    if (previous == "-o") {
      output_file = argument;
    } else if (previous == "--dependency-file") {
      dependency_file = argument;
    } else if (argument.starts_with("--dependency-file=")) {
      dependency_file = argument.substr(argument.find('=') + 1);
    } else if (argument == "-s" || argument == "--strip-all") {
      strip_option = "--strip-all";
      continue;
    } else if (argument == "-S" || argument == "--strip-debug") {
      if (strip_option.empty()) strip_option = "--strip-debug";
      continue;
    }
    is_shared_library |= argument == "-shared";
    is_final_link &= argument != "-r" && argument != "--relocatable" && argument != "--version" &&
                     argument != "--help";
    is_optimizing |= argument.contains("-plugin-opt=mcpu=");
    arguments.push_back(std::move(argument));
  }
  // Link-time optimisation would assume that no plugin writes to an executable's inline variables.
  // The patterns match every variable's symbol, and some functions' too.
  if (is_optimizing && !is_shared_library) {
    for (const char* pattern :
         {"_ZZ*", "_ZGV*", "_ZN*E", "_Z[0-9]*E", "_Z[0-9]*B5cxx11", "[a-zA-Z]*"})
      arguments.push_back(std::string{"--export-dynamic-symbol="} + pattern);
  }
}

std::string format_response_file(std::span<const std::string> arguments) {
  std::string text;
  for (const std::string& argument : arguments) {
    text += '"';
    for (const char character : argument) {
      if (character == '"' || character == '\\') text += '\\';
      text += character;
    }
    text += "\"\n";
  }
  return text;
}

std::filesystem::path find_program(const std::string& name) {
  for (const std::filesystem::path& directory : list_program_directories()) {
    // This skips the wrapper's own directory, and that of any other copy of it.
    if (access((directory / name).c_str(), X_OK) == 0 &&
        access((directory / "graft-ld").c_str(), F_OK) != 0) {
      return directory / name;
    }
  }
  throw std::runtime_error{"cannot find " + name + " in PATH; install it"};
}

int run_program(const std::filesystem::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, program.c_str(), nullptr, nullptr, pointers.data(), environ);
  int status = 0;
  if (error != 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    throw std::system_error{error != 0 ? error : errno, std::generic_category(),
                            "cannot run " + program.string()};
  }
  if (WIFSIGNALED(status)) {
    throw std::runtime_error{program.string() + " ended with signal " +
                             std::to_string(WTERMSIG(status))};
  }
  return WEXITSTATUS(status);
}

}  // namespace graft::linker
