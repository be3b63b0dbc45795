#include "external_programs.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <ranges>
#include <string_view>
#include <system_error>

#include "arguments.hpp"

namespace graft::command {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

struct ProgramResult {
  std::string error;  // Why the program could not be started, or empty.
  int status = 0;
  std::string output;
};

// Standard input and output are temporary files, which cannot fill up as pipes do.
ProgramResult run_program(std::string program, std::string argument, const std::string& input) {
  const File input_file{std::tmpfile()};
  const File output_file{std::tmpfile()};
  if (!input_file || !output_file || std::fputs(input.c_str(), input_file.get()) < 0 ||
      std::fseek(input_file.get(), 0, SEEK_SET) != 0) {
    return {"a temporary file: " + std::generic_category().message(errno), 0, {}};
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input_file.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(output_file.get()), STDOUT_FILENO);
  const std::array<char*, 3> arguments{program.data(), argument.data(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {program + ": " + std::generic_category().message(error), 0, {}};

  ProgramResult result;
  waitpid(child, &result.status, 0);
  if (std::fseek(output_file.get(), 0, SEEK_SET) != 0) result.status = -1;
  std::array<char, 65536> buffer{};
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), output_file.get()))
    result.output.append(buffer.data(), count);
  return result;
}

}  // namespace

std::string render_svg(const std::string& dot) {
  ProgramResult result = run_program("dot", "-Tsvg", dot);
  if (result.error.empty() && result.status == 0) return std::move(result.output);
  throw Failure{"no_graphviz",
                "cannot render the graph: " +
                    (result.error.empty() ? "dot failed" : result.error + "; install Graphviz")};
}

std::vector<std::string> list_shared_libraries(const std::string& executable) {
  const ProgramResult result = run_program("ldd", std::filesystem::absolute(executable), "");
  if (!result.error.empty() || result.status != 0) {
    throw Failure{
        "bad_request",
        "cannot list the libraries of \"" + executable + "\": " +
            (result.error.empty() ? "give --host a dynamically linked executable" : result.error)};
  }
  std::vector<std::string> libraries;
  for (const auto characters : result.output | std::views::split('\n')) {
    // A line is "\tNAME => PATH (0xADDRESS)", or "\tPATH (0xADDRESS)" for a library with no soname.
    std::string_view line{characters};
    if (line.ends_with(" => not found")) {
      throw Failure{"bad_request", "cannot find the host's library " +
                                       std::string{line.substr(1, line.find(' ') - 1)} +
                                       "; add its directory to LD_LIBRARY_PATH"};
    }
    line = line.substr(0, line.rfind(" (0x"));
    const std::size_t arrow = line.find(" => ");
    if (line.contains('/'))
      libraries.emplace_back(line.substr(arrow == std::string_view::npos ? 1 : arrow + 4));
  }
  return libraries;
}

}  // namespace graft::command
