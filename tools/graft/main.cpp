// The graft command. docs/reference/control.md is its manual.

#include <chrono>
#include <cstdio>

#include <graft/error.hpp>

#include "arguments.hpp"
#include "external_programs.hpp"
#include "present.hpp"

namespace graft::command {
namespace {

Exit ask_server(const Invocation& invocation) {
  const std::string& command = invocation.command;
  const std::chrono::duration<double> timeout{invocation.timeout_seconds};
  const control::Reply reply =
      control::request(invocation.socket, invocation.is_change ? "POST" : "GET",
                       command == "list" ? "/patches" : "/" + command, invocation.parameters,
                       std::chrono::ceil<std::chrono::milliseconds>(timeout));
  require_success(reply);
  if (invocation.svg) {
    present_document(invocation, "svg", render_svg(reply.body));
  } else if (command == "graph" || command == "metrics") {
    present_document(invocation, command == "graph" ? "dot" : "metrics", reply.body);
  } else {
    return present_answer(invocation, reply.body);
  }
  return Exit::done;
}

Exit check_plugins(const Invocation& invocation) {
  std::vector<std::string> host_files = invocation.host_files;
  host_files.append_range(list_shared_libraries(host_files.front()));
  check_plugin_files(invocation.plugin_files, host_files);
  present_check(invocation);
  return Exit::done;
}

const char* code_of(const Error& error) noexcept {
  if (error.code() == ErrorCode::state_mismatch) return "refused";
  if (error.code() == ErrorCode::invalid_argument) return "bad_request";
  if (error.code() == ErrorCode::socket_failed) return "unreachable";
  return error.code() == ErrorCode::no_answer ? "no_answer" : "bad_plugin";
}

Exit run(int count, const char* const* arguments) {
  Invocation invocation;
  try {
    if (!parse_arguments(count, arguments, invocation)) return Exit::done;
    if (invocation.command == "check") return check_plugins(invocation);
    if (invocation.command != "inspect") return ask_server(invocation);
    return present_plugin(
        invocation, inspect_plugin_file(invocation.parameters.at("file"), objc_plugin_symbol));
  } catch (const Failure& failure) {
    return present_failure(invocation, failure);
  } catch (const Error& error) {
    return present_failure(invocation, {code_of(error), error.what()});
  }
}

}  // namespace
}  // namespace graft::command

int main(int count, char** arguments) {
  using graft::command::Exit;
  Exit status = Exit::unknown_outcome;
  try {
    status = graft::command::run(count, arguments);
  } catch (const std::exception& failure) {
    // NOLINTNEXTLINE(modernize-use-std-print): that may throw.
    std::fprintf(stderr, "graft: %s\n", failure.what());
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    std::perror("graft: cannot write the output");
    if (status == Exit::done) status = Exit::unknown_outcome;
  }
  return static_cast<int>(status);
}
