// The directories that hold private copies of plugins, and eviction from them.
//
// Processes of one user share a directory. A process holds a shared flock on each copy that it has
// mapped, and only the holder of an exclusive flock removes a copy. Neither waits for a lock. The
// kernel releases the locks of a process that ends, whose copies then stay until they are among the
// least recently used.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <graft/export.hpp>

#include "runtime/support/descriptor.hpp"

namespace graft::detail {

inline constexpr char cache_variable[] = "GRAFT_CACHE_DIR";

/// Eviction keeps at most this many copies that no process has mapped, and this many of their
/// bytes.
inline constexpr std::size_t max_unused_copy_count = 256;
inline constexpr std::size_t max_unused_copy_bytes = std::size_t{512} << 20U;

struct CacheLocation {
  std::string parent;  // The cache directory is its subdirectory graft-<effective user ID>.
  bool creates_parent = false;
  bool is_explicit = false;  // `cache_variable` names it, so it has no fallback.
};

/// In order of preference. Empty if `cache_variable` is "none".
std::vector<CacheLocation> get_cache_locations();

/// Returns the canonical path of the cache directory, which it creates if necessary. Throws
/// std::system_error if another user could replace a file in it, or if its files cannot be
/// executed.
std::string prepare_cache_directory(const CacheLocation& location);

/// Opens `path` and takes the flock `operation` without waiting. On failure the result is not open,
/// and `errno` is ENOENT if there is no such file.
Descriptor open_locked(const std::string& path, int operation);

/// Makes the copy at `path` the most recently used one.
void mark_as_used(const std::string& path) noexcept;

/// Removes the least recently used copies that no process has mapped, down to the limits. Returns
/// the number of files that remain.
GRAFT_API std::size_t evict_unused_copies(const std::string& directory);

}  // namespace graft::detail
