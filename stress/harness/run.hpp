// All that a scenario needs. A scenario is a function that sets something up, races threads against
// each other, and checks the end:
//
//   void body(Run& run) {
//     Gauges gauges;
//     run.race({{"commit", run.writers(), [&](Worker& worker) { gauges.change(worker); rest(); }},
//               {"send", run.readers(), [&](Worker& worker) { gauges.read(worker); }}});
//   }
//   const Scenario scenario{"name", "one line for --list", body};
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include <graft/scope.hpp>
#include <graft/send.hpp>

#include "harness/chance.hpp"
#include "harness/history.hpp"
#include "harness/oracle.hpp"
#include "harness/process.hpp"

namespace graft::stress {

inline constinit thread_local std::uint64_t uncounted_sends = 0;

/// graft::send, counted.
template <class Receiver, class Signature, class... Args>
decltype(auto) ask(Receiver&& receiver, const Selector<Signature>& selector, Args&&... args) {
  ++uncounted_sends;
  return send(std::forward<Receiver>(receiver), selector, std::forward<Args>(args)...);
}

/// Adds the calling thread's sends to the report. Only a thread that is no worker has to call it.
void count_sends() noexcept;

/// The clock of the history.
inline constinit Mark history_clock;

/// Runs `answer` in an outermost scope, whose view must stay.
template <class Answer>
Read observe(Answer answer) {
  Read read{.began = history_clock.get()};
  const Scope scope;
  read.view = current_view();
  read.answer = answer();
  expect(!scope.view_moved(), "a view moved from {} to {} for no reason", read.view,
         current_view());
  read.ended = history_clock.get();
  return read;
}

/// One thread of a race, and its part of the history; history.hpp has the rules. Another thread may
/// use it while this one waits for that.
class Worker {
 public:
  /// Among the threads of its role.
  [[nodiscard]] std::size_t index() const noexcept { return index_; }

  /// Records the commit that `change` makes, unless that throws. It gives `subject` that amount.
  template <class Change>
  Version commit(std::size_t subject, Amount amount, Change change) {
    const Tick began = history_clock.advance();
    const Version version = change();
    record(Commit{began, history_clock.advance(), version, subject, amount});
    return version;
  }

  /// Records a scope in which `answer` gives the sum of all amounts.
  template <class Answer>
  void read(Answer answer) {
    record(observe(answer));
  }

  void record(const Read& read);

 private:
  friend class Run;

  void record(const Commit& commit);
  void move_horizon(Tick horizon);

  std::size_t index_ = 0;
  Read last_read_;

  std::mutex mutex_;  // Between this thread and the main one, which takes what follows.
  std::vector<Commit> commits_;
  std::vector<Read> reads_;
  Tick horizon_ = 0;
};

struct Role {
  std::string_view name;
  std::size_t threads;

  /// Each thread has a copy, so a mutable lambda's captures are that thread's own.
  std::function<void(Worker&)> operation;
};

class Run {
 public:
  explicit Run(const Settings& settings) : settings_(settings) {}

  /// At least two.
  [[nodiscard]] std::size_t threads() const noexcept { return settings_.threads; }

  /// A quarter of the threads, and the others.
  [[nodiscard]] std::size_t writers() const noexcept { return (threads() + 2) / 4; }
  [[nodiscard]] std::size_t readers() const noexcept { return threads() - writers(); }

  /// Repeats each role's operation on its threads, until the time is up and every thread has had a
  /// few turns, or until a violation. It checks the history meanwhile. Once in a scenario.
  void race(std::initializer_list<Role> roles);

  /// Whether the threads have been told to stop, so that waiting for one is in vain.
  [[nodiscard]] bool is_ending() const noexcept { return is_ending_.get() != 0; }

 private:
  struct Thread;

  void work(const Role& role, Worker& worker, std::size_t number);
  void watch(std::span<Thread> threads);
  void check_history(std::span<Thread> threads);

  Settings settings_;
  Counter is_overtime_;  // Threads that have had their turns leave the cores to the others.
  Counter is_ending_;
  History history_;
};

}  // namespace graft::stress
