// Deferred frees: the writer's side of the epoch protocol.
//
//   Node* old = head.exchange(fresh, std::memory_order_acq_rel);
//   graft::concurrent::defer([old] { delete old; }, sizeof *old);
//
// Unlink first, then retire. A background thread frees it once every guard that was open has
// closed. Until then its address is not reused, which is what makes a compare-and-swap on it safe
// from ABA.
#pragma once

#include <cstddef>
#include <mutex>  // For durations. <chrono> brings <format>, which doubles a plugin's compile time.
#include <string>
#include <utility>
#include <vector>

#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/code_uses.hpp>
#include <graft/export.hpp>

namespace graft::concurrent {
namespace detail {
class RetiredList;
class Reclaimer;
}  // namespace detail

/// A base class for what can be retired without an allocation. From `retire` until `reclaim` has
/// returned, it keeps the plugin that constructed it mapped.
class GRAFT_API Retirable {
 public:
  Retirable(const Retirable&) = delete;
  Retirable& operator=(const Retirable&) = delete;

 protected:
  Retirable() = default;
  ~Retirable() = default;

 private:
  friend class detail::RetiredList;
  friend class detail::Reclaimer;

  /// Runs once for each `retire`, on any thread, inside a guard and under no lock. It may retire
  /// more, itself included. Other frees wait until it returns.
  virtual void reclaim() noexcept = 0;

  // Hidden, so the vtable of each derived class points to the copy in its own shared library.
  [[nodiscard]] GRAFT_LOCAL virtual SpreadCount* get_code_uses() const noexcept {
    return graft::detail::this_code;
  }

  Retirable* next_ = nullptr;
  SpreadCount* code_uses_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Never fails, and never waits once the background thread has been started, inside a guard or
/// outside. `bytes` is for the reports below, and a large backlog is freed sooner.
GRAFT_API void retire(Retirable& unlinked, std::size_t bytes) noexcept;

/// Retires a call of `action`, which must not throw. Throws std::bad_alloc.
template <class Action>
void defer(Action action, std::size_t bytes = 0) {
  struct Deferred final : Retirable, Allocated {
    explicit Deferred(Action&& deferred) : action(std::move(deferred)) {}
    void reclaim() noexcept override {
      action();
      delete this;
    }
    Action action;
  };
  retire(*new Deferred{std::move(action)}, bytes);
}

/// Starts the background thread now rather than in the first `retire`. Making a graft::Runtime
/// does.
GRAFT_API void start_reclaimer() noexcept;

/// Frees what no guard protects any more, on the calling thread. Waits for a free in progress on
/// another thread, never for a reader. Does nothing inside a guard.
GRAFT_API void collect() noexcept;

/// Waits until all that was retired before the call is freed, along with whatever those frees
/// retire in turn. The background thread does the freeing, so this returns false once `timeout` has
/// passed even if a destructor blocks. Throws `inside_scope` at once inside a guard, where it could
/// never succeed.
[[nodiscard]] GRAFT_API bool quiesce(std::chrono::milliseconds timeout);

/// How many retired bytes are not freed yet.
GRAFT_API std::size_t bytes_awaiting_free() noexcept;

/// A thread whose open guard or scope keeps retired memory from being freed. One entry stands for
/// all the snapshots and holds that do, and has the thread that took the oldest.
struct Holder {
  int thread_id = 0;                    ///< As `gettid` and `top -H` show it.
  std::string thread_name;              ///< As set by `pthread_setname_np`.
  std::chrono::nanoseconds held_for{};  ///< How long the oldest of that memory has waited.
  std::size_t bytes = 0;
  std::size_t snapshots = 0;  ///< How many the entry stands for, or 0 for a thread.
};

/// The threads that hold frees back now, longest first.
GRAFT_API std::vector<Holder> holders();

}  // namespace graft::concurrent
