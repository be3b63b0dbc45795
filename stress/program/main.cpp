// graft-stress. See docs/how-to/stress.md.
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "program/options.hpp"
#include "program/report.hpp"
#include "program/supervisor.hpp"

namespace graft::stress {
namespace {

int run_as_scenario(const Options& options, int board_descriptor) {
  end_with_parent();
  // These reach the whole process group. The supervisor passes them on through the board.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  run_here(*options.scenarios.front(), options.settings, Board::map(board_descriptor));
  return 0;
}

void flush_output() {
  if (std::fflush(stdout) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot write the report"};
  }
}

int run_program(const Options& options) {
  if (options.board) return run_as_scenario(options, *options.board);
  if (options.list) {
    print_list(options.scenarios, options.json);
    flush_output();
    return 0;
  }
  const Report report = run_scenarios(options);
  (options.json ? print_json : print_table)(report);
  flush_output();
  print_failures(report);
  if (report.failures() != 0) return 1;
  return report.was_interrupted ? 130 : 0;
}

}  // namespace
}  // namespace graft::stress

int main(int argc, char** argv) {
  try {
    const auto parsed = graft::stress::parse_options(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    return graft::stress::run_program(std::get<graft::stress::Options>(parsed));
  } catch (const std::exception& error) {
    // NOLINTNEXTLINE(modernize-use-std-print): that may throw.
    std::fprintf(stderr, "graft-stress: %s\n", error.what());
    return 2;
  }
}
