// Which libraries a plugin needs, and which builds of them.
//
// The dynamic loader identifies a library by name, so it would give a new plugin the build that an
// earlier one loaded. A library that a run path or LD_LIBRARY_PATH leads to is therefore private:
// it is identified by its content, and mapped from a copy as the plugin is. A library that cannot
// be private is shared with the process, and must be the build that is loaded already.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <graft/concurrent/allocator.hpp>

#include "runtime/plugins/file_check.hpp"

namespace graft::detail {

struct LibraryFile;

struct PrivateLibrary {
  std::string name;                         // As in DT_NEEDED.
  std::size_t hash = 0;                     // The result of `hash_content`.
  std::shared_ptr<const LibraryFile> file;  // Null once the library is mapped.
};

/// The direct dependencies of a plugin or a private library.
struct Dependencies {
  std::string run_path;  // With $ORIGIN expanded.
  std::vector<PrivateLibrary> private_libraries;
  std::vector<std::string> shared_libraries;  // Names or paths for dlopen.
  std::size_t hash = 0;                       // It covers the private libraries, transitively.
};

struct LibraryFile {
  concurrent::String bytes;
  PluginFacts facts;
  Dependencies dependencies;
};

/// Whether `name` is graft, the C or C++ runtime, or a sanitizer's. A process can have only one of
/// each, and it serves every plugin.
bool is_runtime_library(std::string_view name) noexcept;

/// Reads the private libraries of the plugin at the path `file`, and runs none of their code.
/// Throws `incompatible_plugin` if one is unusable, or if the process has another build of a shared
/// one.
Dependencies find_dependencies(const PluginFacts& facts, std::string_view file);

/// The canonical paths of the library files that `find_dependencies` finds, transitively.
GRAFT_API std::vector<std::string> list_library_files(const PluginFacts& facts,
                                                      std::string_view file);

/// Identifies a file together with the builds of its private libraries.
std::size_t hash_content(std::string_view bytes, const Dependencies& dependencies) noexcept;

}  // namespace graft::detail
