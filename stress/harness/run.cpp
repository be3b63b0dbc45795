#include "harness/run.hpp"

#include <algorithm>
#include <chrono>
#include <latch>
#include <limits>
#include <system_error>
#include <thread>

#include <graft/concurrent/retire.hpp>
#include <graft/statistics.hpp>

namespace graft::stress {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// However busy the machine, no scenario passes without every thread's having worked.
constexpr std::uint64_t fewest_operations = 3;

// Where threads outnumber cores, whole time slices for each reader would leave few commits.
constexpr auto longest_turn = 150us;

constexpr auto between_interruptions = 500us;
constexpr auto between_checks = 20ms;

void note_bytes_awaiting_free() noexcept {
  board().peak_bytes_awaiting_free.raise_to(concurrent::bytes_awaiting_free());
}

}  // namespace

struct Run::Thread {
  Worker worker;
  Lane* lane = nullptr;
  std::uint64_t beats_at_last_look = 0;
  std::thread handle;
};

void count_sends() noexcept {
  Lane& lane = own_lane != nullptr ? *own_lane : board().all_lanes[0];
  lane.sends.add(std::exchange(uncounted_sends, 0));
}

void Worker::record(const Read& read) {
  const Read last = std::exchange(last_read_, read);
  if (last.began == read.began && last.view == read.view && last.answer == read.answer) return;
  const std::scoped_lock lock{mutex_};
  reads_.push_back(read);
}

void Worker::record(const Commit& commit) {
  note_bytes_awaiting_free();
  const std::scoped_lock lock{mutex_};
  commits_.push_back(commit);
}

void Worker::move_horizon(Tick horizon) {
  if (horizon == horizon_) return;
  const std::scoped_lock lock{mutex_};
  horizon_ = horizon;
}

void Run::race(std::initializer_list<Role> roles) {
  std::size_t count = 0;
  for (const Role& role : roles) count += role.threads;
  if (!expect(count <= most_threads, "the scenario asks for {} threads", count)) return;

  std::vector<Thread> threads(count);
  std::size_t started = 0;
  std::latch gate{1};
  try {
    for (const Role& role : roles) {
      for (std::size_t index = 0; index < role.threads; ++index, ++started) {
        Thread& thread = threads[started];
        thread.worker.index_ = index;
        thread.lane = &board().all_lanes[started + 1];
        thread.lane->role.set(role.name);
        thread.handle = std::thread{[&, &worker = thread.worker, number = started + 1] {
          gate.wait();
          work(role, worker, number);
        }};
        own_lane->beats.add();
      }
    }
  } catch (const std::system_error& error) {
    expect(false, "the system refused thread {} of {} ({}); ask for fewer with --threads",
           started + 1, count, error.what());
    is_ending_.set(1);
  }

  const std::span running = std::span{threads}.first(started);
  for (const Thread& thread : running) thread.lane->is_busy.set(1);
  board().workers.set(started);
  gate.count_down();
  watch(running);
  own_lane->awaited.set("the threads to exit");
  for (Thread& thread : running) thread.handle.join();
  own_lane->awaited.set({});
  if (board().violations.get() == 0) check_history(running);
}

void Run::work(const Role& role, Worker& worker, std::size_t number) {
  Lane& lane = board().all_lanes[number];
  own_lane = &lane;
  pthread_setname_np(pthread_self(), std::string{role.name.substr(0, 15)}.c_str());
  seed_thread(settings_.seed, number);
  run_guarded([&] {
    const auto operation = role.operation;
    for (auto worked = 0ns; !is_ending();) {
      take_paused_time();
      const auto start = Clock::now();
      operation(worker);
      const std::chrono::nanoseconds taken = Clock::now() - start - take_paused_time();
      lane.latency.add(static_cast<std::uint64_t>(std::max(taken, 0ns).count()));
      lane.operations.set(lane.latency.count());
      lane.beats.set(lane.latency.count());
      count_sends();
      worker.move_horizon(history_clock.get());
      worked += taken;
      if (worked < longest_turn) continue;
      worked = 0ns;
      const bool is_spare = is_overtime_.get() != 0 && lane.operations.get() >= fewest_operations;
      std::this_thread::sleep_for(is_spare ? longest_turn * static_cast<long>(threads()) : 1us);
    }
  });
  worker.move_horizon(std::numeric_limits<Tick>::max());
  lane.is_busy.set(0);
}

void Run::watch(std::span<Thread> threads) {
  const auto deadline = Clock::now() + std::chrono::duration<double>{settings_.seconds};
  const auto has_worked = [](const Thread& thread) {
    return thread.lane->operations.get() >= fewest_operations;
  };
  const auto is_busy = [](const Thread& thread) { return thread.lane->is_busy.get() != 0; };

  for (auto next_check = Clock::now(); std::ranges::any_of(threads, is_busy);) {
    std::this_thread::sleep_for(between_interruptions);
    own_lane->beats.add();
    note_bytes_awaiting_free();
    const auto now = Clock::now();
    if (now >= deadline) is_overtime_.set(1);
    if (board().violations.get() != 0 || board().is_interrupted.get() != 0 ||
        (now >= deadline && std::ranges::all_of(threads, has_worked))) {
      is_ending_.set(1);
    }
    if (is_ending()) continue;

    // One that has just finished an operation is likely to be running, and cannot be starved.
    Thread* chosen = nullptr;
    std::size_t candidates = 0;
    for (Thread& thread : threads) {
      const std::uint64_t beats = thread.lane->beats.get();
      if (std::exchange(thread.beats_at_last_look, beats) != beats && one_in(++candidates)) {
        chosen = &thread;
      }
    }
    if (chosen != nullptr) interrupt(chosen->handle.native_handle());

    if (now < next_check) continue;
    check_history(threads);
    next_check = Clock::now() + between_checks;
  }
}

void Run::check_history(std::span<Thread> threads) {
  Tick horizon = std::numeric_limits<Tick>::max();
  for (std::size_t index = 0; index < threads.size(); ++index) {
    Worker& worker = threads[index].worker;
    std::unique_lock lock{worker.mutex_};
    const std::vector<Commit> commits = std::exchange(worker.commits_, {});
    const std::vector<Read> reads = std::exchange(worker.reads_, {});
    horizon = std::min(horizon, worker.horizon_);
    lock.unlock();
    for (const Commit& commit : commits) history_.add(commit);
    for (const Read& read : reads) history_.add(index + 1, read);
  }
  for (const std::string& breach : history_.check(horizon)) violation(breach);
  board().checked_reads.set(history_.checked_reads());
  board().commits.set(statistics().commits);
}

}  // namespace graft::stress
