#include "runtime/control/sync_order.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>

#include "runtime/support/errors.hpp"

namespace graft::control {
namespace {

/// Takes the first patch whose `above` are all placed. Those that must be below it go in before it.
class Ranking {
 public:
  Ranking(std::span<const Contender> patches, std::size_t fixed)
      : patches_(patches), nodes_(patches.size()) {
    for (std::size_t index = 0; index < patches.size(); ++index) {
      by_name_.emplace(patches[index].name, index);
    }
    for (std::size_t index = 0; index < patches.size(); ++index) {
      if (index != 0 && index < fixed) nodes_[index].under.insert(index - 1);
      for (const std::string_view name : patches[index].above) {
        const std::size_t lower = find(name, index);
        nodes_[index].under.insert(lower);
        nodes_[lower].waiters.push_back(index);
      }
      for (const std::string_view name : patches[index].below) {
        nodes_[find(name, index)].under.insert(index);
      }
      nodes_[index].awaited = index < fixed ? 0 : patches[index].above.size();
      if (nodes_[index].awaited == 0) ready_.insert(index);
    }
  }

  std::vector<std::size_t> order() && {
    while (!ready_.empty()) place(ready_.extract(ready_.begin()).value());
    // Any that are left wait for each other, which this finds.
    for (std::size_t index = 0; index < nodes_.size(); ++index) place(index);
    return std::move(order_);
  }

 private:
  struct Node {
    enum class State : std::uint8_t { waiting, being_placed, placed };

    std::set<std::size_t> under;
    std::vector<std::size_t> waiters;
    std::size_t awaited = 0;
    State state = State::waiting;
  };

  [[nodiscard]] std::size_t find(std::string_view name, std::size_t declarer) const {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    throw detail::error(ErrorCode::unknown_patch,
                        "patch {:?} ranks itself against patch {:?}, which is neither in the "
                        "directory nor the host's own; add its file",
                        patches_[declarer].name, name);
  }

  void place(std::size_t index) {
    Node& node = nodes_[index];
    if (node.state == Node::State::placed) return;
    node.state = Node::State::being_placed;
    for (const std::size_t lower : node.under) {
      if (nodes_[lower].state == Node::State::being_placed) {
        throw detail::error(ErrorCode::bad_rank,
                            "patch {:?} would have to rank both above and below patch {:?}; drop "
                            "one of the declarations that lead to that",
                            patches_[index].name, patches_[lower].name);
      }
      place(lower);
    }
    node.state = Node::State::placed;
    order_.push_back(index);
    for (const std::size_t waiter : node.waiters) {
      if (nodes_[waiter].awaited == 0) continue;
      if (--nodes_[waiter].awaited == 0) ready_.insert(waiter);
    }
  }

  std::span<const Contender> patches_;
  std::vector<Node> nodes_;
  std::map<std::string_view, std::size_t> by_name_;
  std::set<std::size_t> ready_;
  std::vector<std::size_t> order_;
};

/// Among patches with no fixed one between them, marks a longest run whose present positions rise
/// and lie from `low` up to `high`.
void mark_longest_rise(std::span<const Standing> stretch, std::size_t low, std::size_t high,
                       std::vector<bool>::iterator marks) {
  constexpr std::size_t none = SIZE_MAX;
  std::vector<std::size_t> ends;  // For each length, the run of it that ends lowest.
  std::vector<std::size_t> previous(stretch.size());
  const auto position_of = [&](std::size_t at) { return stretch[at].position.value_or(none); };
  for (std::size_t at = 0; at < stretch.size(); ++at) {
    if (position_of(at) < low || position_of(at) >= high) continue;
    const auto end = std::ranges::lower_bound(ends, position_of(at), {}, position_of);
    previous[at] = end == ends.begin() ? none : *std::prev(end);
    (end == ends.end() ? ends.emplace_back() : *end) = at;
  }
  for (std::size_t at = ends.empty() ? none : ends.back(); at != none; at = previous[at]) {
    marks[static_cast<std::ptrdiff_t>(at)] = true;
  }
}

}  // namespace

std::vector<std::size_t> rank_order(std::span<const Contender> patches, std::size_t fixed) {
  return Ranking{patches, fixed}.order();
}

std::vector<bool> keeping_rank(std::span<const Standing> order) {
  std::vector<bool> keeps(order.size());
  std::size_t low = 0;
  for (std::size_t first = 0, end = 0; end <= order.size(); ++end) {
    const bool is_last = end == order.size();
    if (!is_last && !order[end].is_fixed) continue;
    const std::size_t high = is_last ? SIZE_MAX : order[end].position.value_or(0);
    mark_longest_rise(order.subspan(first, end - first), low, high,
                      keeps.begin() + static_cast<std::ptrdiff_t>(first));
    if (!is_last) keeps[end] = true;
    low = high;
    first = end + 1;
  }
  return keeps;
}

}  // namespace graft::control
