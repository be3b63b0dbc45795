// Deferring pthread_cancel across code that must not be unwound.
#pragma once

#include <pthread.h>

namespace graft::detail {

/// Disables cancellation of the calling thread for its lifetime. A request that arrives meanwhile
/// takes effect at the thread's next cancellation point afterwards.
class CancellationGuard {
 public:
  CancellationGuard() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_state_); }
  CancellationGuard(const CancellationGuard&) = delete;
  CancellationGuard& operator=(const CancellationGuard&) = delete;
  ~CancellationGuard() { pthread_setcancelstate(saved_state_, nullptr); }

 private:
  int saved_state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace graft::detail
