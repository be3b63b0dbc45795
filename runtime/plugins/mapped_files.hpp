// The files that a process has mapped, according to the kernel.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

namespace graft::detail {

struct MappedFile {
  std::uintptr_t start_address;
  std::string path;  // It ends in " (deleted)" if the file was removed or replaced.
};

/// One entry for each file mapping in `maps_path`, a /proc/<pid>/maps. Empty if that is unreadable.
inline std::vector<MappedFile> read_mapped_files(const std::string& maps_path) {
  std::vector<MappedFile> files;
  std::ifstream maps{maps_path};
  for (std::string line; std::getline(maps, line);) {
    if (const std::size_t index = line.find('/'); index != std::string::npos)
      files.push_back({std::stoul(line, nullptr, 16), line.substr(index)});
  }
  return files;
}

}  // namespace graft::detail
