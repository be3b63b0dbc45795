// Gives each fiber of Boost.Fiber its own scopes. Link Boost::fiber, and start each thread with:
//
//   boost::fibers::use_scheduling_algorithm<graft::FiberScheduler<>>();
//
// A fiber may then yield, sleep, or block on a mutex or a channel inside a scope.
#pragma once

#include <boost/fiber/algo/algorithm.hpp>
#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/context.hpp>
#include <chrono>
#include <deque>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include <graft/fiber.hpp>

namespace graft {

/// Wraps a scheduling algorithm, and keeps a FiberSuspension for each fiber that needs one.
///
/// If `SharesFibers`, as for shared_work and work_stealing, a ready fiber that cannot migrate waits
/// in this thread's own queue, which alternates with `Algorithm`. Set it to false for an algorithm
/// that keeps every fiber on its thread, and that algorithm orders them all.
template <class Algorithm = boost::fibers::algo::round_robin,
          bool SharesFibers = !std::is_same_v<Algorithm, boost::fibers::algo::round_robin>>
class FiberScheduler final : public boost::fibers::algo::algorithm {
 public:
  /// Passes `arguments` to the constructor of `Algorithm`.
  template <class... Arguments>
  explicit FiberScheduler(Arguments&&... arguments)
      : algorithm_(new Algorithm(std::forward<Arguments>(arguments)...)) {}

  void awakened(boost::fibers::context* fiber) noexcept override {
    // launch::dispatch switches without pick_next, and then calls this before the new fiber runs.
    switch_to(boost::fibers::context::active());
    if (SharesFibers && suspensions_.contains(fiber)) {
      local_queue_.push_back(fiber);
    } else {
      algorithm_->awakened(fiber);
    }
  }

  boost::fibers::context* pick_next() noexcept override {
    prefers_local_queue_ = !prefers_local_queue_;
    boost::fibers::context* next = nullptr;
    if (!prefers_local_queue_ || local_queue_.empty()) next = algorithm_->pick_next();
    if (next == nullptr && !local_queue_.empty()) {
      next = local_queue_.front();
      local_queue_.pop_front();
    }
    // The caller switches to `next` at once.
    if (next != nullptr) switch_to(next);
    return next;
  }

  bool has_ready_fibers() const noexcept override {
    return !local_queue_.empty() || algorithm_->has_ready_fibers();
  }

  void suspend_until(const std::chrono::steady_clock::time_point& deadline) noexcept override {
    algorithm_->suspend_until(deadline);
  }

  void notify() noexcept override { algorithm_->notify(); }

 private:
  void switch_to(boost::fibers::context* next) {
    if (next == running_) return;
    if (!running_->terminated_is_linked() && FiberSuspension::is_needed()) {
      suspensions_.try_emplace(running_);
    }
    detail::require_no_fiber_scope();
    suspensions_.erase(next);
    running_ = next;
  }

  ptr_t algorithm_;
  boost::fibers::context* running_ = boost::fibers::context::active();
  // An exiting thread returns to its main fiber without pick_next. This map's destructor follows.
  std::unordered_map<const boost::fibers::context*, FiberSuspension> suspensions_;
  std::deque<boost::fibers::context*> local_queue_;
  bool prefers_local_queue_ = false;
};

}  // namespace graft
