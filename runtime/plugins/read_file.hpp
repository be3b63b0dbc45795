// Getting a plugin's bytes.
#pragma once

#include <string_view>

#include <graft/concurrent/allocator.hpp>
#include <graft/export.hpp>

namespace graft::detail {

/// All of a regular file. It never waits for a writer. Throws `unreadable_file`.
concurrent::String read_plugin_file(std::string_view path);

/// The same for a file that has just been opened. `path` only goes into the messages.
GRAFT_API concurrent::String read_open_plugin(int file, std::string_view path);

}  // namespace graft::detail
