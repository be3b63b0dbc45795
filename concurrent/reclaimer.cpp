// Who frees the backlog, and when.
//
// One thread at a time is the collector: the one that set `collecting_`. Mostly that is the
// background thread, which sleeps untimed while nothing waits and polls while something does, since
// a closing guard tells nobody. `collect` takes the role too. `quiesce` takes it only to inspect
// the backlog, and asks the background thread to free it.
//
// The first call that has work for the background thread starts it, in a forked child too. Once the
// main thread has ended it is transient: it exits when idle, so it never keeps the process alive.
// Only where no thread can be created do `quiesce` and each closing guard free the backlog.
#include "concurrent/reclaimer.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include <graft/concurrent/retire.hpp>
#include <graft/concurrent/spread_count.hpp>
#include <graft/concurrent/threads.hpp>
#include <graft/error.hpp>

#include "concurrent/backlog.hpp"
#include "concurrent/checker/hooks.hpp"
#include "concurrent/fiber_pins.hpp"
#include "concurrent/immortal.hpp"
#include "concurrent/process/fork.hpp"
#include "concurrent/process/thread_creation.hpp"
#include "concurrent/signals.hpp"

namespace graft::concurrent {
namespace detail {

constinit Atomic<bool> readers_collect{false};

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Retirements gather this long, so that many share one interruption of the running threads.
constexpr auto shortest_pause = 5ms;
constexpr auto longest_pause = 100ms;  // While a guard holds everything back.
constexpr auto waiter_pause = 100us;

// Freeing a few small things costs little beside waking up to cold caches, on a processor that a
// request could use. So while collections follow each other and stay below both sizes, the pause
// grows to this.
constexpr auto trickle_pause = 40ms;
constexpr std::size_t trickle_count = 256;
constexpr std::size_t trickle_bytes = std::size_t{1} << 20U;

// Of frees that retire more, in one collection. Enough for a class, its objects and its plugin, and
// bounded so that something which keeps retiring itself holds nothing else up.
constexpr int most_rounds = 16;

GRAFT_FAST_TLS bool is_collector = false;
GRAFT_FAST_TLS bool is_background_thread = false;
GRAFT_FAST_TLS std::uint64_t retirement_count = 0;

}  // namespace

enum class BackgroundState : std::uint8_t { not_started, running, unavailable };

class Reclaimer {
 public:
  Reclaimer();

  void retire(Retirable& retired, std::size_t bytes) noexcept {
    checker::anchor(&retired);
    ++retirement_count;
    retired.code_uses_ = retired.get_code_uses();
    if (retired.code_uses_ != nullptr) retired.code_uses_->add();
    retired.bytes_ = bytes;
    bytes_.fetch_add(bytes, std::memory_order_relaxed);
    if (is_collector) {
      consequences_.push(retired);
      return;
    }
    backlog_.push(retired);
    start();
    wake();
  }

  void start() noexcept;

  /// Frees all that has expired. Returns false at once if another thread is the collector.
  bool try_collect() noexcept {
    return try_as_collector([this] { free_expired(); });
  }

  /// Returns whether nothing with an origin before `epoch` is left. Otherwise it speeds that up.
  bool poll_quiescence(Epoch epoch) noexcept {
    bool is_done = false;
    const bool has_checked = try_as_collector([&] {
      if (is_thread_unavailable()) free_expired();
      is_done = !backlog_.holds_origin_before(epoch);
    });
    // Only after a check, or back-to-back collections could keep the caller from ever making one.
    if (has_checked && !is_done && !is_thread_unavailable() &&
        !is_collection_requested_.exchange(true, std::memory_order_relaxed)) {
      sem_post(&alarm_);
    }
    return is_done;
  }

  [[nodiscard]] bool is_thread_unavailable() const noexcept {
    return state_.load(std::memory_order_relaxed) == BackgroundState::unavailable;
  }

  Backlog& backlog() noexcept { return backlog_; }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return bytes_.load(std::memory_order_relaxed);
  }

 private:
  /// Runs `work` as the collector. Returns false at once if another thread has that role.
  template <class Work>
  bool try_as_collector(Work work) noexcept {
    // Acquire pairs with the release below: one collector's frees come before the next one's, and
    // before a `quiesce` that finds them done.
    if (collecting_.exchange(true, std::memory_order_acquire)) return false;
    is_collector = true;
    work();
    is_collector = false;
    collecting_.store(false, std::memory_order_release);
    start_if_needed();
    wake();
    return true;
  }

  void start_if_needed() noexcept {
    if (state_.load(std::memory_order_relaxed) == BackgroundState::not_started && !backlog_.empty())
      start();
  }

  std::size_t free_expired() noexcept {
    try {
      register_thread();
    } catch (const std::bad_alloc&) {
      return 0;  // Everything stays in the backlog for the next attempt.
    }
    backlog_.seal();
    std::size_t freed = 0;
    for (int round = 0; round < most_rounds; ++round) {
      const Epoch limit = global_epoch.load(std::memory_order_relaxed);
      while (const std::optional<Batch> batch = backlog_.take_expired(limit)) {
        freed += free_all(batch->first);
        backlog_.seal(consequences_, batch->origin);
      }
      if (global_epoch.load(std::memory_order_relaxed) == limit) break;
    }
    return freed;
  }

  std::size_t free_all(Retirable* first) noexcept {
    const Guard guard;
    std::size_t count = 0;
    for (Retirable* retired = first; retired != nullptr;
         retired = unfreed_.load(std::memory_order_relaxed)) {
      unfreed_.store(retired->next_, std::memory_order_relaxed);
      bytes_.fetch_sub(retired->bytes_, std::memory_order_relaxed);
      checker::anchor(retired, -1);
      SpreadCount* code_uses = retired->code_uses_;
      retired->reclaim();
      if (code_uses != nullptr) code_uses->drop();
      ++count;
    }
    return count;
  }

  void wake() noexcept {
    // All four accesses here and in `sleep_while_idle` are sequentially consistent. That forbids
    // the thread seeing an empty backlog while we see it awake, which would leave it asleep over
    // work.
    if (asleep_.load(std::memory_order_seq_cst) && !backlog_.empty() &&
        asleep_.exchange(false, std::memory_order_relaxed)) {
      sem_post(&alarm_);
    }
  }

  void sleep_while_idle() noexcept {
    if (!backlog_.empty()) return;
    asleep_.store(true, std::memory_order_seq_cst);
    if (backlog_.empty() && !stopping_.load(std::memory_order_relaxed)) sem_wait(&alarm_);
    asleep_.store(false, std::memory_order_relaxed);
  }

  void sleep_for(std::chrono::nanoseconds pause) noexcept {
    const auto until = Clock::now().time_since_epoch() + pause;  // That clock is CLOCK_MONOTONIC.
    const timespec deadline{.tv_sec = until / 1s, .tv_nsec = (until % 1s).count()};
    if (!stopping_.load(std::memory_order_relaxed)) {
      sem_clockwait(&alarm_, CLOCK_MONOTONIC, &deadline);
    }
  }

  void run() noexcept {
    pthread_setname_np(pthread_self(), "graft-reclaimer");
    is_background_thread = true;
    for (auto pause = shortest_pause;;) {
      if (is_transient_.load(std::memory_order_relaxed)) {
        const bool is_blocked = pause == longest_pause;
        if (is_blocked || backlog_.empty()) {
          end_transient_thread(is_blocked);
          return;
        }
      } else {
        const auto collected_at = Clock::now();
        sleep_while_idle();
        if (Clock::now() - collected_at > trickle_pause) pause = shortest_pause;
      }
      sleep_for(pause);
      is_collection_requested_.store(false, std::memory_order_relaxed);
      if (stopping_.load(std::memory_order_relaxed)) return;
      const std::size_t waiting = bytes();
      try_as_collector([&] {
        if (stopping_.load(std::memory_order_relaxed)) return;  // `stop` had the role meanwhile.
        const std::size_t freed = free_expired();
        if (freed == 0 && !backlog_.empty()) {
          pause = std::min(2 * pause, longest_pause);
        } else if (freed < trickle_count && waiting < trickle_bytes) {
          pause = std::min(2 * pause, trickle_pause);
        } else {
          pause = shortest_pause;
        }
      });
    }
  }

  /// If `is_blocked`, a guard or hold blocks reclamation, and the next to close starts a new
  /// thread.
  void end_transient_thread(bool is_blocked) noexcept {
    if (is_blocked) readers_collect.store(true, std::memory_order_relaxed);
    // This and the load in `start` are sequentially consistent, as are the push before that and the
    // check after this. That forbids `retire` seeing a running thread that sees an empty backlog.
    auto expected = BackgroundState::running;
    if (!state_.compare_exchange_strong(expected, BackgroundState::not_started,
                                        std::memory_order_seq_cst)) {
      readers_collect.store(false, std::memory_order_relaxed);  // As `stop` has left it.
    } else if (!is_blocked) {
      start_if_needed();
    }
  }

  // At exit, so that no destructor of a user's runs beside the static destructors.
  void stop() noexcept {
    state_.store(BackgroundState::unavailable, std::memory_order_relaxed);
    readers_collect.store(false, std::memory_order_relaxed);
    // The thread reads this before each wait and after the last, so one post is enough.
    if (stopping_.exchange(true, std::memory_order_seq_cst)) return;
    sem_post(&alarm_);
    // Acquire pairs with the release in `start`: `thread_` is set.
    if (joinable_.exchange(false, std::memory_order_acquire)) {
      if (!is_background_thread) pthread_join(thread_, nullptr);
    } else if (is_transient_.load(std::memory_order_relaxed) && !is_collector) {
      while (!try_as_collector([] {})) std::this_thread::sleep_for(waiter_pause);
    }
  }

  /// Leaves it to the next `retire` or closing guard to start a thread. None may be running.
  void allow_restart(bool is_transient) noexcept {
    stopping_.store(false, std::memory_order_relaxed);
    asleep_.store(false, std::memory_order_relaxed);
    is_collection_requested_.store(false, std::memory_order_relaxed);
    is_transient_.store(is_transient, std::memory_order_relaxed);
    const bool can_start = can_create_threads();
    // Sequentially consistent as in end_transient_thread. It also releases the above to `start`.
    state_.store(can_start ? BackgroundState::not_started : BackgroundState::unavailable,
                 std::memory_order_seq_cst);
    if (!can_start || !backlog_.empty()) readers_collect.store(true, std::memory_order_relaxed);
  }

  // After `pthread_exit` in main, a permanent thread would keep the process alive for ever.
  void become_transient() noexcept {
    stop();
    allow_restart(/*is_transient=*/true);
    start_if_needed();
  }

  // It starts no thread, since a child that calls `exec`, `unshare` or `fork` next needs none.
  void become_forked_child() noexcept {
    backlog_.mutex().unlock();
    joinable_.store(false, std::memory_order_relaxed);
    if (!is_collector) {
      std::size_t ignored = 0;
      backlog_.push_all(unfreed_.exchange(nullptr, std::memory_order_relaxed));
      backlog_.push_all(consequences_.take_all(ignored));
      collecting_.store(false, std::memory_order_relaxed);
    }
    if (is_background_thread) {  // A destructor has forked, and this thread returns to `run`.
      is_transient_.store(true, std::memory_order_relaxed);
    } else if (!stopping_.load(std::memory_order_relaxed)) {
      readers_collect.store(false, std::memory_order_relaxed);
      has_exit_handler_.store(false, std::memory_order_relaxed);
      watch_main_thread();
      allow_restart(/*is_transient=*/false);
    }
  }

  void watch_main_thread() noexcept {
    if (main_thread_key_ && gettid() == getpid()) pthread_setspecific(*main_thread_key_, this);
  }

  Backlog backlog_;
  Atomic<std::size_t> bytes_{0};

  // The collector's. They are members so that a forked child can take over its unfinished work.
  Atomic<bool> collecting_{false};
  Atomic<Retirable*> unfreed_{nullptr};
  RetiredList consequences_;

  Atomic<BackgroundState> state_{BackgroundState::not_started};
  Atomic<bool> is_transient_{false};
  Atomic<bool> has_exit_handler_{false};
  Atomic<bool> is_collection_requested_{false};
  Atomic<bool> joinable_{false};
  Atomic<bool> asleep_{false};
  Atomic<bool> stopping_{false};
  sem_t alarm_{};  // Posting to a semaphore takes no lock.
  pthread_t thread_{};
  std::optional<pthread_key_t> main_thread_key_;
};

namespace {

Immortal<Reclaimer> reclaimer;

}  // namespace

Reclaimer::Reclaimer() {
  sem_init(&alarm_, 0, 0);
  const auto on_main_thread_exit = [](void* /*unused*/) { reclaimer->become_transient(); };
  if (pthread_key_t key{}; pthread_key_create(&key, on_main_thread_exit) == 0)
    main_thread_key_ = key;
  watch_main_thread();
  register_fork_handlers(ForkStage::reclaimer, {[] { reclaimer->backlog_.mutex().lock(); },
                                                [] { reclaimer->backlog_.mutex().unlock(); },
                                                [] { reclaimer->become_forked_child(); }});
}

void Reclaimer::start() noexcept {
  // Both pair with end_transient_thread and allow_restart.
  auto expected = state_.load(std::memory_order_seq_cst);
  if (expected != BackgroundState::not_started ||
      !state_.compare_exchange_strong(expected, BackgroundState::running,
                                      std::memory_order_seq_cst)) {
    return;
  }
  readers_collect.store(false, std::memory_order_relaxed);
  const SignalsBlocked blocked;
  const auto body = [](void* /*unused*/) -> void* {
    reclaimer->run();
    return nullptr;
  };
  const bool is_transient = is_transient_.load(std::memory_order_relaxed);
  pthread_t thread{};
  const bool is_created = (has_exit_handler_.exchange(true, std::memory_order_relaxed) ||
                           at_process_exit([] { reclaimer->stop(); })) &&
                          pthread_create(&thread, nullptr, body, nullptr) == 0;
  if (!is_created) {
    state_.store(BackgroundState::unavailable, std::memory_order_relaxed);
    readers_collect.store(true, std::memory_order_relaxed);
  } else if (is_transient) {
    pthread_detach(thread);
  } else {
    thread_ = thread;
    joinable_.store(true, std::memory_order_release);  // Pairs with the acquire in `stop`.
  }
}

Backlog& the_backlog() noexcept { return reclaimer->backlog(); }

std::uint64_t get_retirement_count() noexcept { return retirement_count; }

void collect_as_reader() noexcept {
  reclaimer->start();
  if (reclaimer->is_thread_unavailable() && !reclaimer->backlog().empty()) reclaimer->try_collect();
}

}  // namespace detail

using detail::reclaimer;

void retire(Retirable& unlinked, std::size_t bytes) noexcept { reclaimer->retire(unlinked, bytes); }

void start_reclaimer() noexcept { reclaimer->start(); }

void collect() noexcept {
  if (is_guarded()) return;
  while (!reclaimer->try_collect()) std::this_thread::sleep_for(detail::waiter_pause);
}

bool quiesce(std::chrono::milliseconds timeout) {
  if (detail::is_any_fiber_guarded()) {
    throw Error{ErrorCode::inside_scope,
                "quiesce inside a scope or guard would wait for itself; close it first"};
  }
  const auto start = detail::Clock::now();
  const detail::Epoch target = reclaimer->backlog().seal();
  for (;; std::this_thread::sleep_for(detail::waiter_pause)) {
    if (reclaimer->poll_quiescence(target)) return true;
    // Compared in milliseconds, since the largest timeout does not fit in the clock's own unit.
    if (floor<std::chrono::milliseconds>(detail::Clock::now() - start) >= timeout) return false;
  }
}

std::size_t bytes_awaiting_free() noexcept { return reclaimer->bytes(); }

}  // namespace graft::concurrent
