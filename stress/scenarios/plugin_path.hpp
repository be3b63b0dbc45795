// Where the scenarios' libraries are.
#pragma once

#include <filesystem>
#include <string>

namespace graft::stress {

inline std::string plugin_path(const std::string& file) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / PLUGIN_DIRECTORY / file;
}

}  // namespace graft::stress
