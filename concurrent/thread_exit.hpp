// For a thread that ends with a guard, a scope or a pool still open.
#pragma once

#include <pthread.h>

#include <utility>

#include <graft/concurrent/atomic.hpp>
#include <graft/export.hpp>

namespace graft::concurrent::detail {

/// For a key's destructor, since another key's may close what is open, or work inside it. Returns
/// true, once, if the C library will call this one again after all the others.
inline bool wait_for_other_keys(pthread_key_t key, const void* value, bool& has_waited) noexcept {
  return !std::exchange(has_waited, true) && pthread_setspecific(key, value) == 0;
}

/// Called on a thread that is about to lose its pin although a guard is open, if it is not null.
GRAFT_API extern Atomic<void (*)() noexcept> on_guard_abandoned;

}  // namespace graft::concurrent::detail
