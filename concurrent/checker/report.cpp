#include "concurrent/checker/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <tuple>
#include <vector>

#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/error.hpp>

#include "concurrent/checker/ledger.hpp"
#include "concurrent/checker/reach.hpp"
#include "concurrent/fiber_pins.hpp"

namespace graft::concurrent {
namespace checker {
namespace {

bool is_object(const Block& block) noexcept {
  return block.label.kind != nullptr && block.label.kind->is_object;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Blocks that share one entry of the report.
struct Group {
  void add(const Block& block) noexcept {
    if (first == nullptr || block.number < first->number) first = &block;
    ++count;
    bytes += block.size;
    smallest = std::min(smallest, block.size);
    largest = std::max(largest, block.size);
  }

  [[nodiscard]] std::string heading() const {
    const std::string each = smallest == largest ? counted(largest, "byte")
                                                 : fmt::format("{} to {} bytes", smallest, largest);
    return fmt::format("  {} x {}, {}{}, allocated at:\n", count, describe(first->label), each,
                       count == 1 ? "" : fmt::format(" each, {} in all", bytes));
  }

  const Block* first = nullptr;
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::size_t smallest = SIZE_MAX;
  std::size_t largest = 0;
};

class Leaks {
 public:
  /// A block that only a leaked object keeps goes when that is mended, so it gets no entry.
  void add(const Block& block, bool is_held_by_object) {
    ++totals_.blocks;
    totals_.bytes += block.size;
    if (is_object(block)) ++totals_.objects;
    Group& group = is_held_by_object && !is_object(block)
                       ? held_
                       : groups_[{block.allocated_at, block.label.name}];
    group.add(block);
  }

  LeakReport report() const {
    LeakReport report = totals_;
    if (report.blocks == 0) return report;
    report.text =
        fmt::format("graft: {} leaked, {}, {} among them\n", counted(report.blocks, "block"),
                    counted(report.bytes, "byte"), counted(report.objects, "object"));
    StackPrinter printer;
    for (const Group* group : largest_first()) {
      report.text += group->heading() + printer.lines(*group->first->allocated_at);
    }
    if (held_.count != 0) {
      report.text += fmt::format("  {}, {}, held by leaked objects: their classes and members\n",
                                 counted(held_.count, "more block"), counted(held_.bytes, "byte"));
    }
    return report;
  }

 private:
  [[nodiscard]] std::vector<const Group*> largest_first() const {
    std::vector<const Group*> sorted;
    sorted.reserve(groups_.size());
    for (const auto& [key, group] : groups_) sorted.push_back(&group);
    std::ranges::sort(sorted, [](const Group* left, const Group* right) {
      return std::tie(right->bytes, left->first->number) <
             std::tie(left->bytes, right->first->number);
    });
    return sorted;
  }

  LeakReport totals_;
  std::map<std::pair<const Stack*, std::string_view>, Group> groups_;
  Group held_;
};

}  // namespace

void free_retired() {
  if (!detail::is_any_fiber_guarded()) std::ignore = quiesce(std::chrono::milliseconds{100});
}

LeakReport report_between(LeakMark since, LeakMark until) {
  const auto is_in_time = [&](const Block& block) {
    return block.number >= since.allocations && block.number < until.allocations;
  };
  const std::scoped_lock lock{ledger().mutex};
  Reach reach{ledger()};
  // A block from after `until` is another thread's work in progress, with all that it holds.
  reach.spread_from(
      [&](const Block& block) { return block.anchors > 0 || block.number >= until.allocations; });
  reach.drop_reached();
  reach.spread_from([&](const Block& block) { return is_object(block) && is_in_time(block); });

  Leaks leaks;
  for (const Reach::Node& node : reach.nodes()) {
    if (is_in_time(*node.block)) leaks.add(*node.block, node.is_reached);
  }
  return leaks.report();
}

}  // namespace checker

bool is_checking_leaks() noexcept { return checker::is_on; }

LeakMark leak_mark() noexcept {
  if (!checker::is_on) return {};
  const std::scoped_lock lock{checker::ledger().mutex};
  return {checker::ledger().allocations};
}

LeakReport find_leaks(LeakMark since) {
  if (!checker::is_on) {
    throw Error{ErrorCode::checker_off,
                "find_leaks needs the checking allocator; start the program with "
                "GRAFT_CHECK_LEAKS=1, or ask is_checking_leaks first"};
  }
  if (is_guarded()) {
    throw Error{
        ErrorCode::inside_scope,
        "find_leaks inside a scope or guard could not free what is retired; close it first"};
  }
  const LeakMark until = leak_mark();
  checker::free_retired();
  return checker::report_between(since, until);
}

}  // namespace graft::concurrent
