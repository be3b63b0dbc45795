// The checking allocator's report, on request. GRAFT_CHECK_LEAKS=1 turns the checker on, and then
// the same report is made at exit. docs/how-to/leaks.md has the rules.
//
//   const graft::concurrent::LeakMark before = graft::concurrent::leak_mark();
//   serve_one_request();
//   std::cerr << graft::concurrent::find_leaks(before).text;
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <graft/export.hpp>

namespace graft::concurrent {

/// A moment in the life of the process. The default is its start.
struct LeakMark {
  std::uint64_t allocations = 0;  ///< How many came before it.
};

struct LeakReport {
  std::size_t blocks = 0;
  std::size_t objects = 0;  ///< How many of the blocks are instances of a class.
  std::size_t bytes = 0;
  std::string text;  ///< Lines for a person to read. Empty if there are no blocks.
};

/// Whether the process started with GRAFT_CHECK_LEAKS=1.
GRAFT_API bool is_checking_leaks() noexcept;

/// The present moment. It may be called with the checker off.
GRAFT_API LeakMark leak_mark() noexcept;

/// The blocks allocated after `since` that are still there and that graft does not own: through a
/// live runtime, an autorelease pool, a mapped plugin or a deferred free. So it lists what the
/// program holds as well as what it has lost. It does not change the exit status.
///
/// First frees what is retired, waiting up to 100 ms for open scopes. Other threads' allocations
/// wait while it looks. Throws `checker_off`, `inside_scope`, std::bad_alloc, and std::system_error
/// if the system forbids `process_vm_readv`.
[[nodiscard]] GRAFT_API LeakReport find_leaks(LeakMark since = {});

}  // namespace graft::concurrent
