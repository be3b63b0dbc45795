#include "stress/model/engine/schedule.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csetjmp>
#include <map>

#include "stress/model/engine/relacy.hpp"
#include "stress/model/engine/shadow.hpp"
#include "stress/model/engine/system.hpp"

namespace graft::model {
namespace {

constexpr unsigned most_steps = 50'000;   // Of one thread. More is taken for a livelock.
constexpr unsigned most_stale_loads = 2;  // In one schedule of the bounded search.

enum class Stage : std::uint8_t { running, awaiting_freeze, frozen, ended };

struct Thread {
  Stage stage = Stage::running;
  bool is_parked = false;
  unsigned steps = 0;
  std::jmp_buf end{};
};

struct Counter {
  int posts = 0;
  rl::sync_var<most_threads> order;
};

void start_thread();

/// One search. Relacy makes a Suite for each schedule, which calls this.
class Searcher {
 public:
  Searcher(const Plan& plan, Snapshot& start, Search kind)
      : plan_(plan), start_(start), kind_(kind) {
    params_.output_stream = params_.progress_stream = &nowhere_;
    params_.execution_depth_limit = UINT_MAX;
    params_.context_bound = plan.preemptions.value_or(0);
    params_.iteration_count = kind == Search::random ? plan.random_schedules : UINT_MAX;
    usual_steps_.fill(1);
  }

  Outcome run(bool wants_story);

  void begin_schedule() {
    start_.restore();
    clear_shadow();
    counters_.clear();
    threads_ = {};
    stale_loads_ = 0;
    is_in_afterwards_ = has_frozen_ = false;
    if (kind_ != Search::bounded) preemptions_ = 2U << rl::rand(4);
    if (plan_.threads.size() < most_threads) {
      threads_.back().stage = Stage::ended;
      return;
    }
    const auto run_last = [](void* /*unused*/) -> void* {
      start_thread();
      return nullptr;
    };
    rl::ctx().create_thread(run_last, nullptr);
  }

  void run_thread() {
    start_.switch_to(index());
    if (kind_ == Search::freezing && index() == 0) {
      park_until([&] { return others_are(Stage::awaiting_freeze); });
    }
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): the thread ends inside noexcept code.
    if (setjmp(self().end) == 0) {
      mode = Mode::thread;
      plan_.threads[index()]();
    }
    mode = Mode::thread;
    run_key_destructors();
    mode = Mode::engine;
    move_to(Stage::ended);
  }

  void end_schedule() {
    is_in_afterwards_ = true;
    start_.switch_to(set_up_thread);
    if (plan_.afterwards) {
      const InMode thread{Mode::thread};
      plan_.afterwards();
    }
    ++passed_;
    for (unsigned thread = 0; thread < most_threads; ++thread)
      usual_steps_.at(thread) = std::max(threads_.at(thread).steps, 1U);
    if (kind_ == Search::freezing && !has_frozen_) params_.iteration_count = passed_;
  }

  [[nodiscard]] unsigned index() const {
    return is_in_afterwards_ ? set_up_thread : rl::thread_index();
  }

  void step(bool yields) {
    const InMode engine{Mode::engine};
    if (self().steps++ > most_steps) fail("a livelock");
    if (is_in_afterwards_) return;
    if (kind_ == Search::freezing && index() == 0) {
      if (self().steps > passed_ / tries_of_each_freeze && !std::exchange(has_frozen_, true)) {
        move_to(Stage::frozen);
        park_until([&] { return others_are(Stage::ended); });
      }
    } else if (yields) {
      rl::ctx().yield(1, {});
    } else if (kind_ == Search::bounded || rl::rand(usual_steps_.at(index())) < preemptions_) {
      // A random switch at each step would never let a commit overtake a send. So a thread is
      // preempted a few times in all, however long it is.
      rl::ctx().sched();
    }
    start_.switch_to(index());
  }

  [[nodiscard]] bool may_be_stale() const {
    return kind_ != Search::bounded || stale_loads_ < most_stale_loads;
  }
  void count_stale_load() { ++stale_loads_; }

  void await_freeze() {
    if (kind_ != Search::freezing) return;
    const InMode engine{Mode::engine};
    move_to(Stage::awaiting_freeze);
    park_until([&] { return threads_[0].stage >= Stage::frozen; });
  }

  void post(Semaphore semaphore) {
    const InMode engine{Mode::engine};
    Counter& counter = counters_[semaphore.address];
    ++counter.posts;
    counter.order.release(rl::ctx().threadx_);
    unpark_all();
  }

  bool try_wait(Semaphore semaphore) {
    const InMode engine{Mode::engine};
    Counter& counter = counters_[semaphore.address];
    if (counter.posts + semaphore.initial == 0) return false;
    --counter.posts;
    counter.order.acquire(rl::ctx().threadx_);
    return true;
  }

  void wait(Semaphore semaphore) {
    const InMode engine{Mode::engine};
    bool has_taken = false;
    park_until([&] {
      has_taken = try_wait(semaphore);
      return has_taken || (semaphore.initial == 0 && others_are(Stage::ended));
    });
    if (!has_taken) std::longjmp(self().end, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  [[noreturn]] void fail(std::string_view why, const Event& event = {}) {
    mode = Mode::engine;
    failure_ = why;
    trace_failure(event);
    rl::ctx().fail_test("", rl::test_result_user_assert_failed, {});
    std::abort();  // Relacy never comes back to a thread that failed.
  }

 private:
  Thread& self() { return threads_.at(rl::thread_index()); }

  [[nodiscard]] bool others_are(Stage stage) {
    return std::ranges::all_of(
        threads_, [&](const Thread& other) { return &other == &self() || other.stage >= stage; });
  }

  void move_to(Stage stage) {
    self().stage = stage;
    unpark_all();
  }

  template <class Condition>
  void park_until(Condition condition) {
    while (!condition()) {
      if (is_in_afterwards_) fail("a deadlock");
      self().is_parked = true;
      rl::ctx().park_current_thread(false, false, false, {});
    }
    start_.switch_to(index());
  }

  void unpark_all() {
    for (rl::thread_id_t id = 0; Thread& thread : threads_) {
      if (std::exchange(thread.is_parked, false)) rl::ctx().unpark_thread(id, false, {});
      ++id;
    }
  }

  rl::test_result_e simulate(std::ostream& failed_schedule);

  const Plan& plan_;
  Snapshot& start_;
  Search kind_;
  std::ostream nowhere_{nullptr};
  rl::test_params params_;
  std::uint64_t passed_ = 0;
  std::array<unsigned, most_threads> usual_steps_{};
  std::string failure_;

  // Of the current schedule.
  std::array<Thread, most_threads> threads_;
  std::map<const void*, Counter> counters_;
  unsigned preemptions_ = 0;
  unsigned stale_loads_ = 0;
  bool has_frozen_ = false;
  bool is_in_afterwards_ = false;
};

Searcher* searcher = nullptr;

/// Relacy's stacks have 64 KiB, which is too little for unoptimised code and for libdw.
void on_large_stack(void (*work)()) {
  static std::array<std::array<std::byte, std::size_t{2} << 20U>, most_threads> stacks;
  auto& stack = stacks.at(rl::thread_index());
  ucontext_t outer;
  ucontext_t inner;
  getcontext(&inner);
  inner.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  inner.uc_link = &outer;
  makecontext(&inner, work, 0);
  swapcontext(&outer, &inner);
}

void start_thread() {
  on_large_stack([] { searcher->run_thread(); });
}

struct Suite : rl::test_suite<Suite, most_threads - 1> {
  static constexpr rl::thread_id_t dynamic_thread_count = 1;
  static void before() { searcher->begin_schedule(); }
  static void thread(unsigned /*index*/) { start_thread(); }
  static void after() {
    on_large_stack([] { searcher->end_schedule(); });
  }
};

rl::test_result_e Searcher::simulate(std::ostream& failed_schedule) {
  if (kind_ != Search::bounded) {
    return rl::run_test<Suite, rl::random_scheduler<most_threads>>(params_, failed_schedule, false);
  }
  params_.search_type = rl::fair_context_bound_scheduler_type;
  return rl::run_test<Suite, rl::context_bound_scheduler<most_threads>>(params_, failed_schedule,
                                                                        false);
}

Outcome Searcher::run(bool wants_story) {
  rl::ostringstream failed_schedule;
  const rl::test_result_e result = simulate(failed_schedule);
  if (result == rl::test_result_success) return {passed_, {}, {}};
  if (result == rl::test_result_deadlock) failure_ = "a deadlock";
  Outcome outcome{passed_ + 1, failure_.empty() ? rl::test_result_str(result) : failure_, {}};
  if (wants_story) {
    params_.initial_state = failed_schedule.str();
    start_story();
    simulate(nowhere_);
    outcome.story = end_story();
  }
  return outcome;
}

}  // namespace

Outcome search(const Plan& plan, Snapshot& start, Search kind, bool wants_story) {
  Searcher current{plan, start, kind};
  searcher = &current;
  Outcome outcome = current.run(wants_story);
  searcher = nullptr;
  return outcome;
}

unsigned running_thread() { return searcher->index(); }
void step() { searcher->step(false); }
void yield() { searcher->step(true); }
bool may_be_stale() { return searcher->may_be_stale(); }
void count_stale_load() { searcher->count_stale_load(); }
void post(Semaphore semaphore) { searcher->post(semaphore); }
bool try_wait(Semaphore semaphore) { return searcher->try_wait(semaphore); }
void wait(Semaphore semaphore) { searcher->wait(semaphore); }
void await_freeze() { searcher->await_freeze(); }
void fail(std::string_view why, const Event& event) { searcher->fail(why, event); }

}  // namespace graft::model
