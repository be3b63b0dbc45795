#include "harness/process.hpp"

#include <malloc.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <vector>

#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/threads.hpp>
#include <graft/runtime.hpp>
#include <graft/statistics.hpp>

#include "harness/run.hpp"

namespace graft::stress {
namespace {

constinit Board* attached_board = nullptr;
constinit Counter held_bytes;

/// Overwrites what is freed, so that a late use goes wrong without a sanitizer too. Its pauses stop
/// threads in the middle of commits, cache fills and appends.
class HostileAllocator final : public concurrent::Allocator {
 public:
  void* allocate(std::size_t size, std::size_t alignment) noexcept override {
    maybe_pause(1024);
    void* block = concurrent::system_allocator().allocate(size, alignment);
    held_bytes.add(malloc_usable_size(block));
    return block;
  }

  void free(void* block) noexcept override {
    const std::size_t size = malloc_usable_size(block);
    held_bytes.subtract(size);
    concurrent::system_allocator().free(std::memset(block, 0xDD, size));
  }
};

[[gnu::constructor(101)]] void install_allocator() {
  concurrent::set_allocator(*new HostileAllocator);
}

std::vector<const Scenario*>& scenarios() {
  static std::vector<const Scenario*> sorted;
  return sorted;
}

void expect_nothing_left() {
  await("the last frees", [] {
    const bool was_empty = concurrent::bytes_awaiting_free() == 0;
    return Runtime::quiesce(std::chrono::milliseconds{100}) && was_empty;
  });
  if (board().violations.get() != 0) return;
  expect(Canary::living() == 0, "{} objects or captured states were never destroyed",
         Canary::living());
  // The main thread and the reclaimer.
  expect(concurrent::registered_thread_count() <= 2, "{} threads are still registered",
         concurrent::registered_thread_count());
}

}  // namespace

Scenario::Scenario(std::string_view its_name, std::string_view its_summary, void (*its_body)(Run&))
    : name(its_name), summary(its_summary), body(its_body) {
  scenarios().insert(std::ranges::upper_bound(scenarios(), name, {}, &Scenario::name), this);
}

std::span<const Scenario* const> Scenario::all() { return scenarios(); }

void run_here(const Scenario& scenario, const Settings& settings, Board& shared) {
  attached_board = &shared;
  own_lane = shared.all_lanes.data();
  seed_thread(settings.seed, 0);
  run_guarded([&] {
    Run run{settings};
    scenario.body(run);
  });
  own_lane->beats.add();
  expect_nothing_left();
  count_sends();
  shared.commits.set(statistics().commits);
  shared.bytes_left.set(held_bytes.get());
  shared.has_finished.set(1);
  own_lane->awaited.set("the process to exit");
}

Board& board() noexcept { return *attached_board; }

void run_guarded(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    expect(false, "unexpected exception: {}", error.what());
  }
}

void end_with_parent() noexcept { prctl(PR_SET_PDEATHSIG, SIGKILL); }

}  // namespace graft::stress
