// Counters for the whole process.
#pragma once

#include <cstddef>
#include <cstdint>

#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>

namespace graft {

struct Statistics {
  Version version = 0;  ///< Of the newest commit.
  std::uint64_t commits = 0;
  std::uint64_t refused_commits = 0;
  std::uint64_t failed_load_hooks = 0;
  std::uint64_t view_moves = 0;  ///< Commits that advanced their own thread's open scope.
  std::size_t registered_threads = 0;
  std::size_t bytes_awaiting_free = 0;
  std::size_t pool_high_water_bytes = 0;  ///< The most that all threads' pools have needed at once.
};

/// Never waits. The fields are read one after another, not at one instant.
GRAFT_API Statistics statistics() noexcept;

}  // namespace graft
