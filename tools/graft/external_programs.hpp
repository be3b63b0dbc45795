// The work that the command leaves to other programs. Each function throws a Failure.
#pragma once

#include <string>
#include <vector>

namespace graft::command {

/// Runs Graphviz's `dot`.
std::string render_svg(const std::string& dot);

/// Returns the paths of the shared libraries that `executable` starts with. `ldd` finds them
/// without running the executable's code.
std::vector<std::string> list_shared_libraries(const std::string& executable);

}  // namespace graft::command
