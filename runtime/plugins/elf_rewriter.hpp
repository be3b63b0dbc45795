// How the private copy of a plugin or a library differs from its file. These are pure functions.
//
// In every copy, $ORIGIN is expanded, since it would mean the cache directory, and each private
// library is named by the path of its own copy. The new strings are in a segment that is added at
// the end of the file. A copy has no soname, so the dynamic loader never substitutes it for another
// build. Addresses and relocations stay as they are.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <graft/export.hpp>

#include "runtime/plugins/dependencies.hpp"
#include "runtime/plugins/file_check.hpp"

namespace graft::detail {

struct FileEdit {
  std::size_t offset;
  std::string bytes;
};

/// The bytes of a copy, in consecutive parts.
struct CopyContent {
  [[nodiscard]] std::size_t get_size() const noexcept {
    return head.size() + middle.size() + tail.size() + padding_size;
  }

  std::string head;              // The segments, with the edits.
  std::string_view middle;       // The rest of the file: debug information, and tables for tools.
  std::string tail;              // The added segment, if there is one.
  std::size_t padding_size = 0;  // Zero bytes at the end.
  std::vector<FileEdit> middle_edits;
  std::size_t hash = 0;
};

/// From a name in DT_NEEDED to the path of that library's copy.
using LibraryPaths = std::map<std::string, std::string, std::less<>>;

/// In the copy, every symbol that the plugin defines binds to that definition, and there are no
/// static initialisers. `hash` is the result of `hash_content`.
GRAFT_API CopyContent rewrite_plugin(std::string_view bytes, std::size_t hash,
                                     const PluginFacts& facts, const Dependencies& dependencies,
                                     const LibraryPaths& paths);

/// In the copy, symbols bind as they do in the file.
GRAFT_API CopyContent rewrite_library(std::string_view bytes, std::size_t hash,
                                      const PluginFacts& facts, const Dependencies& dependencies,
                                      const LibraryPaths& paths);

}  // namespace graft::detail
