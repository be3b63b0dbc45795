// A row is written once and then published, so a library may load while another thread forks. The
// forking thread records which rows it has prepared, and finishes only those.
#include "concurrent/process/fork.hpp"

#include <pthread.h>

#include <array>
#include <bitset>
#include <cstddef>
#include <utility>

#include <graft/concurrent/atomic.hpp>
#include <graft/error.hpp>

namespace graft::concurrent {
namespace {

constexpr std::size_t fork_stage_count = std::to_underlying(ForkStage::allocator) + 1U;

struct ForkTableRow {
  ForkHandlers handlers;
  Atomic<bool> is_registered{false};
};

using ForkStageSet = std::bitset<fork_stage_count>;

constinit std::array<ForkTableRow, fork_stage_count> fork_table;

// Handlers work on a copy: the plugin loader's run static destructors, which may fork in turn.
GRAFT_FAST_TLS ForkStageSet prepared_stages;

void prepare_fork() {
  ForkStageSet prepared;
  for (std::size_t index = 0; index < fork_stage_count; ++index) {
    const ForkTableRow& row = fork_table[index];
    // Acquire pairs with the release in register_fork_handlers: `row.handlers` is written.
    if (!row.is_registered.load(std::memory_order_acquire)) continue;
    if (row.handlers.prepare != nullptr) row.handlers.prepare();
    prepared[index] = true;
  }
  prepared_stages = prepared;
}

template <auto Handler>
void finish_fork() {
  const ForkStageSet prepared = prepared_stages;
  for (std::size_t index = fork_stage_count; index-- > 0;) {
    if (!prepared[index]) continue;
    if (const auto handler = fork_table[index].handlers.*Handler) handler();
  }
}

[[gnu::constructor(101)]] void install_fork_table() {
  if (pthread_atfork(prepare_fork, finish_fork<&ForkHandlers::parent>,
                     finish_fork<&ForkHandlers::child>) != 0) {
    graft::detail::fatal("cannot register a handler for fork: out of memory");
  }
}

}  // namespace

void register_fork_handlers(ForkStage stage, ForkHandlers handlers) noexcept {
  ForkTableRow& row = fork_table[std::to_underlying(stage)];
  if (row.is_registered.load(std::memory_order_relaxed)) {
    graft::detail::fatal(
        "fork handlers were registered twice for one stage; load only one copy of each of graft's "
        "libraries");
  }
  row.handlers = handlers;
  row.is_registered.store(true, std::memory_order_release);  // Pairs with prepare_fork.
}

}  // namespace graft::concurrent
