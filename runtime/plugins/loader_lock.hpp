// The lock around mapping and unmapping, under which static initialisers and destructors run.
//
// Those may load, commit, destroy a runtime or fork. So the lock is recursive, it comes before the
// commit lock and the backlog's, and the reclaimer never waits for it: an unmap that finds it held
// is left for the holder, who runs it before letting go. A fork holds it too, so a child has no
// half-mapped plugin.
//
// Its holder calls the dynamic loader, whose own lock is held while it runs a library's code. So a
// thread that the dynamic loader has called never waits for this lock. If another thread has it, a
// load is refused, and a fork goes ahead without it and makes a child that cannot load.
#pragma once

#include <chrono>
#include <mutex>

#include <graft/concurrent/retire.hpp>

#include "runtime/registry/log_deferral.hpp"
#include "runtime/support/cancellation.hpp"
#include "runtime/support/no_fiber_switch.hpp"

namespace graft::detail {

class GRAFT_API LoaderLock {
 public:
  /// Throws `plugin_failed` where waiting might never end.
  LoaderLock();
  LoaderLock(const LoaderLock&) = delete;
  LoaderLock& operator=(const LoaderLock&) = delete;
  ~LoaderLock();

 private:
  CancellationGuard cancellation_guard_;  // A map or an unmap is never left half done.
  LogDeferral log_deferral_;  // Ends after `no_fiber_switch_`, since the sink may yield.
  NoFiberSwitch no_fiber_switch_;
};

/// For the records that are read without the loader lock, whose holder takes this too as it writes
/// them. None of the user's code runs under it, and a fork holds it.
class RecordLock {
 public:
  RecordLock();

 private:
  std::scoped_lock<std::mutex> lock_;
};

/// Retire it to have it run under the lock, once the guards that are open now have closed.
class LoaderJob : public concurrent::Retirable {
 public:
  /// May destroy this object. Returns false if the job is unfinished, and is to be retired again.
  [[nodiscard]] virtual bool run(const LoaderLock& lock) noexcept = 0;

  LoaderJob* next_in_line = nullptr;

 protected:
  LoaderJob() = default;
  ~LoaderJob() = default;

 private:
  void reclaim() noexcept final;
};

/// concurrent::quiesce, which also waits for the jobs that were left for the lock's holder.
[[nodiscard]] bool quiesce_with_loader(std::chrono::milliseconds timeout);

}  // namespace graft::detail
