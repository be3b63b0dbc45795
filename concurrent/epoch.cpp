#include "concurrent/epoch.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include <graft/concurrent/threads.hpp>
#include <graft/error.hpp>

#include "concurrent/thread_registry.hpp"

namespace graft::concurrent {
namespace {

bool membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }

bool register_and_interrupt() noexcept {
  return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
         membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

bool enable_membarrier() noexcept {
  const char* setting = secure_getenv("GRAFT_MEMBARRIER");
  if (setting != nullptr && std::string_view{setting} == "0") return false;
  return register_and_interrupt();
}

// Decided at load, when registering is quick because there is usually one thread.
const bool has_membarrier = enable_membarrier();

}  // namespace

bool uses_membarrier() noexcept { return has_membarrier; }

namespace detail {

alignas(cache_line) constinit Atomic<Epoch> global_epoch{1};

Atomic<Epoch>& register_and_pin() {
  register_thread();
  // Acquire on the epoch pairs with advance_epoch. The exchange pairs with the one in oldest_pin:
  // either that sees this pin, or this thread sees what was unlinked before it.
  this_thread.pin->exchange(global_epoch.load(std::memory_order_acquire),
                            std::memory_order_acq_rel);
  light_fence();
  return *this_thread.pin;
}

Epoch advance_epoch() noexcept {
  // Release pairs with the acquire of a reader that pins: case 1.
  const Epoch ended = global_epoch.fetch_add(1, std::memory_order_release);
  // Some sandboxes forget the registration in a forked child.
  if (has_membarrier && !membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) &&
      !register_and_interrupt()) {
    graft::detail::fatal(
        "the membarrier system call worked at start-up and is now refused, so nothing can be freed "
        "safely; allow it in the sandbox, or start the program with GRAFT_MEMBARRIER=0");
  }
  return ended;
}

Epoch oldest_pin() noexcept {
  Epoch oldest = global_epoch.load(std::memory_order_relaxed);
  // Pairs with add_record: case 3 for a thread whose record is not in the list yet.
  if (!has_membarrier) newest_record.fetch_add(0, std::memory_order_acq_rel);
  for_each_record([&](ThreadRecord& record) {
    // Acquire pairs with the release in Pin: case 2. The read-modify-write is case 3.
    const Epoch pin = has_membarrier ? record.pin.load(std::memory_order_acquire)
                                     : record.pin.fetch_add(0, std::memory_order_acq_rel);
    if (pin != unpinned) oldest = std::min(oldest, pin);
  });
  // After the threads: one that was seen to have moved on had made its holds before.
  for_each_in(newest_hold, [&](const HoldRecord& record) {
    // Acquire pairs with the release in ~Hold.
    const Epoch pin = record.pin.load(std::memory_order_acquire);
    if (pin != unpinned) oldest = std::min(oldest, pin);
  });
  return oldest;
}

}  // namespace detail
}  // namespace graft::concurrent
