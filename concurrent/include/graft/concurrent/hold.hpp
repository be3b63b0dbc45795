// Protection from frees that belongs to no thread.
//
//   graft::concurrent::Hold hold;  // inside a guard; `node` now stays until the last copy has gone
//   pool.post([hold, node] { use(*node); });
//
// A hold is a copy of its thread's pin, in a record of its own. The reclaimer reads the threads'
// pins first and the holds' second. So if it finds that the thread has moved on, it finds the hold.
#pragma once

#include <graft/export.hpp>

namespace graft::concurrent {
namespace detail {
struct HoldRecord;
}

/// No member waits. Copies share one record, and may be made and destroyed on any thread.
class GRAFT_API Hold {
 public:
  /// Protects all that the calling thread's guard does. Throws `no_scope` outside one, or
  /// std::bad_alloc.
  Hold();
  Hold(const Hold& other) noexcept;
  Hold& operator=(const Hold&) = delete;
  ~Hold();

  /// A forked child cannot tell which holds will ever be released, so it drops them all. What they
  /// protected stays until the forking thread's open guard, if it has one, closes.
  [[nodiscard]] bool was_dropped_by_fork() const noexcept;

 private:
  detail::HoldRecord* record_;
};

}  // namespace graft::concurrent
