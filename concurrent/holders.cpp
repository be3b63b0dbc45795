// The report of who holds frees back.
#include <algorithm>
#include <fstream>
#include <string>

#include <graft/concurrent/retire.hpp>

#include "concurrent/backlog.hpp"
#include "concurrent/fiber_pins.hpp"
#include "concurrent/thread_registry.hpp"

namespace graft::concurrent {
namespace {

std::string name_of_thread(int thread_id) {
  std::ifstream file{"/proc/self/task/" + std::to_string(thread_id) + "/comm"};
  std::string name;
  std::getline(file, name);
  return name;
}

}  // namespace

std::vector<Holder> holders() {
  detail::the_backlog().seal();
  const std::vector<detail::Batch> batches = detail::the_backlog().batches();
  const auto now = std::chrono::steady_clock::now();
  std::vector<Holder> found;
  const auto holds_back = [&](detail::Epoch pin) {
    return pin != detail::unpinned && !batches.empty() && pin <= batches.back().epoch;
  };
  const auto add = [&](detail::Epoch pin, int thread_id, std::size_t snapshots) {
    if (!holds_back(pin) || thread_id == 0) return;
    auto held = std::ranges::lower_bound(batches, pin, {}, &detail::Batch::epoch);
    Holder holder{thread_id, name_of_thread(thread_id), now - held->sealed_at, 0, snapshots};
    for (; held != batches.end(); ++held) holder.bytes += held->bytes;
    found.push_back(std::move(holder));
  };
  detail::for_each_record([&](const detail::ThreadRecord& record) {
    add(record.pin.load(std::memory_order_relaxed),
        record.thread_id.load(std::memory_order_relaxed), 0);
  });
  detail::for_each_borrowed_pin([&](detail::Epoch pin, int thread_id) { add(pin, thread_id, 0); });
  std::pair<detail::Epoch, int> oldest{UINT64_MAX, 0};
  std::size_t holds = 0;
  detail::for_each_in(detail::newest_hold, [&](const detail::HoldRecord& record) {
    const detail::Epoch pin = record.pin.load(std::memory_order_relaxed);
    if (!holds_back(pin)) return;
    oldest = std::min(oldest, {pin, record.thread_id.load(std::memory_order_relaxed)});
    ++holds;
  });
  add(oldest.first, oldest.second, holds);
  std::ranges::sort(found, std::greater{}, &Holder::held_for);
  return found;
}

}  // namespace graft::concurrent
