// Each thread's stack of autoreleased objects, in pages that threads share through a free list.
#include "runtime/objects/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <utility>

#include <graft/concurrent/threads.hpp>
#include <graft/error.hpp>
#include <graft/pool.hpp>

#include "concurrent/fiber_pins.hpp"
#include "concurrent/immortal.hpp"
#include "concurrent/recycler.hpp"
#include "concurrent/thread_exit.hpp"
#include "runtime/registry/view.hpp"

namespace graft {
namespace detail {
struct PoolPage : concurrent::Recyclable {
  PoolPage* below = nullptr;
  PoolStack parked{};  // While it is the top of a parked stack. That `top` is the next one's.
  std::array<Object*, pool_page_size> objects{};
};

namespace {

using Page = PoolPage;

concurrent::Immortal<concurrent::Recycler<Page>> spare_pages;
constinit concurrent::Atomic<std::size_t> pages_made{0};

GRAFT_FAST_TLS Page* top_page = nullptr;
GRAFT_FAST_TLS std::size_t high_water = 0;
GRAFT_FAST_TLS ParkedPools parked_free_pools;
GRAFT_FAST_TLS bool has_drained_for_exit = false;

// From its high bits down, a token is its thread's number, a serial number, and a 1, which no
// object's address ends in.
constexpr unsigned token_thread_shift = 40;
GRAFT_FAST_TLS std::uintptr_t last_token = 0;

bool is_token(const Object* entry) noexcept {
  return (reinterpret_cast<std::uintptr_t>(entry) & 1U) != 0;
}

/// The index of `token` in the thread's stack. It visits only the entries that a pop then drains.
std::optional<std::size_t> find_token(std::uintptr_t token) noexcept {
  std::size_t index = context.pool_size;
  std::size_t page_start = context.pool_room;
  for (const Page* page = top_page; page != nullptr; page = page->below) {
    for (page_start -= pool_page_size; index != page_start;) {
      --index;
      if (page->objects[index - page_start] == reinterpret_cast<Object*>(token)) return index;
    }
  }
  return std::nullopt;
}

[[noreturn]] void report_invalid_token(std::uintptr_t token) noexcept {
  if (token >> token_thread_shift != last_token >> token_thread_shift) {
    fatal(
        "an autorelease pool was popped on the wrong thread; pop it on the thread that pushed it");
  }
  fatal(
      "an autorelease pool was popped twice, after one around it, or by another fiber; pop each "
      "once, the innermost first, and put a graft::FiberSuspension around every context switch");
}

void use_page(Page* page, std::size_t room) noexcept {
  top_page = page;
  context.pool_page = page != nullptr ? page->objects.data() : nullptr;
  context.pool_room = room;
}

/// Releases the top page's objects down to `floor`. It stops after one whose destructor has left
/// the pools changed.
void release_down_to(std::size_t floor) noexcept {
  Object** const page = context.pool_page;
  Object** const bottom = &pool_slot(floor);
  for (Object** slot = bottom + (context.pool_size - floor); slot != bottom;) {
    // Cleared, so that a stale copy does not hide a leak from a leak checker.
    Object* entry = std::exchange(*--slot, nullptr);
    if (is_token(entry) || !drop_reference(*entry)) continue;
    const std::size_t left = floor + static_cast<std::size_t>(slot - bottom);
    context.pool_size = left;
    destroy(*entry);
    if (context.pool_size != left || context.pool_page != page) return;
  }
  context.pool_size = floor;
}

void drop_top_page() noexcept {
  Page& empty = *top_page;
  use_page(empty.below, pool_below_top_page());
  spare_pages->give_back(empty);
}

void drain_free_pool() noexcept {
  has_drained_for_exit = true;
  do {
    // In a forked child the drain's own scope frees as it closes, and that may autorelease.
    while (context.pool_size != 0) drain_pool(0);
    if (top_page != nullptr) drop_top_page();
    unpark_free_pool();
  } while (context.pool_size != 0);
}

void drain_as_thread_exits(void* key) noexcept {
  const auto waits = [key](bool& has_waited) {
    return concurrent::detail::wait_for_other_keys(*static_cast<pthread_key_t*>(key), key,
                                                   has_waited);
  };
  static GRAFT_FAST_TLS bool has_waited = false;
  static GRAFT_FAST_TLS bool has_waited_again = false;
  // Always once, since a front end's pool may be open, and is no Nesting.
  if (waits(has_waited) || (concurrent::detail::Nesting::is_any_open() && waits(has_waited_again)))
    return;
  drain_free_pool();
  // The drain has registered the thread, and the C library may have no round left to undo that.
  if (!concurrent::detail::is_any_fiber_guarded()) concurrent::unregister_thread();
}

// If a later key destructor autoreleases, the key is set again and the C library calls this again.
pthread_key_t make_exit_key() noexcept {
  pthread_key_t key{};
  if (pthread_key_create(&key, drain_as_thread_exits) != 0) {
    fatal("cannot set up the autorelease pools: out of pthread keys");
  }
  return key;
}

const pthread_key_t exit_key = make_exit_key();

// `exit` runs no key destructors. Called inside a scope, it leaves that scope's objects alone.
[[gnu::destructor]] void drain_at_exit() {
  if (!concurrent::detail::Nesting::is_any_open()) drain_free_pool();
}

}  // namespace

void add_pool_page() {
  if (top_page == nullptr && pthread_setspecific(exit_key, &exit_key) != 0) throw std::bad_alloc{};
  Page* page = spare_pages->reuse();
  if (page == nullptr) {
    page = &concurrent::Recycler<Page>::make();
    pages_made.fetch_add(1, std::memory_order_relaxed);
  }
  page->below = top_page;
  use_page(page, context.pool_room + pool_page_size);
}

void drain_pool(std::size_t mark) noexcept {
  // A scope that is opened here finds fewer objects than at its start, and has nothing to drain.
  clean_up_in_scope([mark] {
    while (context.pool_size > mark) {
      high_water = std::max(high_water, context.pool_size);
      if (context.pool_size == pool_below_top_page()) drop_top_page();
      release_down_to(std::max(mark, pool_below_top_page()));
    }
  });
}

PoolStack exchange_pool(PoolStack stack) noexcept {
  const PoolStack had{top_page, std::exchange(context.pool_size, stack.size), context.pool_room};
  high_water = std::max(high_water, had.size);
  use_page(stack.top, stack.room);
  return had;
}

void park_free_pool() noexcept { parked_free_pools.put(exchange_pool({})); }

void unpark_free_pool() noexcept { exchange_pool(parked_free_pools.take()); }

std::uintptr_t push_pool() {
  if (context.pool_size == context.pool_room) [[unlikely]]
    add_pool_page();
  if (last_token == 0) [[unlikely]]
    last_token = (concurrent::detail::Nesting::number_thread() >> 32U << token_thread_shift) | 1U;
  last_token += 2;
  pool_slot(context.pool_size++) = reinterpret_cast<Object*>(last_token);
  return last_token;
}

void pop_pool(std::uintptr_t token) noexcept {
  const std::optional<std::size_t> index = find_token(token);
  if (!index) [[unlikely]] {
    // A destructor that runs late in an exit may pop a pool that the exit has drained.
    if (!has_drained_for_exit) report_invalid_token(token);
  } else if (*index + 1 == context.pool_size && *index >= pool_below_top_page()) {
    context.pool_size = *index;
  } else {
    drain_pool(*index);
  }
}

PoolStack ParkedPools::take() noexcept {
  // Acquire pairs with put_list: the pages and their objects are as they were left.
  Page* top = empty() ? nullptr : first_.exchange(nullptr, std::memory_order_acquire);
  if (top == nullptr) return {};
  if (top->parked.top != nullptr) put_list(top->parked.top);
  return {top, top->parked.size, top->parked.room};
}

void ParkedPools::put(PoolStack stack) noexcept {
  if (stack.top == nullptr) return;
  if (stack.size == 0) {
    spare_pages->give_back(*stack.top);
    return;
  }
  stack.top->parked = {nullptr, stack.size, stack.room};
  put_list(stack.top);
}

void ParkedPools::put_list(Page* first) noexcept {
  // Whatever others have parked meanwhile is taken and put in front, which keeps the walk short.
  // Release pairs with `take`.
  for (Page* none = nullptr; !first_.compare_exchange_strong(none, first, std::memory_order_release,
                                                             std::memory_order_relaxed);
       none = nullptr) {
    Page* others = first_.exchange(nullptr, std::memory_order_acquire);
    if (others == nullptr) continue;
    Page* last = others;
    while (last->parked.top != nullptr) last = last->parked.top;
    last->parked.top = std::exchange(first, others);
  }
}

void drain_free_pool_at_exit() {
  static constinit concurrent::Atomic<bool> arranged{false};
  if (arranged.exchange(true, std::memory_order_relaxed)) return;
  if (!concurrent::detail::at_process_exit(drain_at_exit)) {
    arranged.store(false, std::memory_order_relaxed);
    throw std::bad_alloc{};
  }
}

std::size_t pool_page_bytes() noexcept {
  return pages_made.load(std::memory_order_relaxed) * sizeof(Page);
}

}  // namespace detail

PoolUsage pool_usage() noexcept {
  return {detail::context.pool_size, std::max(detail::high_water, detail::context.pool_size)};
}

}  // namespace graft
