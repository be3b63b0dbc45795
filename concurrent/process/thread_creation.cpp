// ThreadSanitizer counts a fork as multithreaded while any other thread is unjoined, and has no
// call that reports this. So a fork counts as single-threaded here only if that is certain.
#include "concurrent/process/thread_creation.hpp"

#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "concurrent/process/fork.hpp"

namespace graft::concurrent {
namespace {

constinit bool is_thread_creation_allowed = true;

#ifdef GRAFT_THREAD_SANITIZER
constinit bool is_forked_child = false;
GRAFT_FAST_TLS bool is_fork_single_threaded = false;

bool has_never_created_thread() noexcept {
  if (!is_forked_child) return __libc_single_threaded != 0;
  // The sanitizer starts one thread of its own in a child, and another on the first pthread_create.
  // The directory has two links of its own, and one for each thread.
  constexpr nlink_t initial_link_count = 4;
  struct stat tasks{};
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink <= initial_link_count;
}

[[gnu::constructor(101)]] void track_multithreaded_forks() {
  const auto prepare = [] { is_fork_single_threaded = has_never_created_thread(); };
  const auto child = [] {
    is_forked_child = true;
    is_thread_creation_allowed = is_thread_creation_allowed && is_fork_single_threaded;
  };
  register_fork_handlers(ForkStage::thread_creation, {.prepare = prepare, .child = child});
}
#endif

}  // namespace

bool can_create_threads() noexcept { return is_thread_creation_allowed; }

}  // namespace graft::concurrent
