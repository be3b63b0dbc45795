// What the server and its plugins share: a cart's state, and the messages that it takes.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include <graft/graft.hpp>

namespace shop {

struct Item {
  std::string name;
  long quantity = 0;
  long unit_cents = 0;
};

struct Cart : graft::Object {
  std::vector<Item> items;
};

/// The label owns its text. A view of a plugin's string literal would dangle once it is unloaded.
struct Line {
  std::string label;
  long cents = 0;
};

using Receipt = std::vector<Line>;

inline long sum(const Receipt& lines) {
  return std::transform_reduce(lines.begin(), lines.end(), 0L, std::plus{},
                               [](const Line& line) { return line.cents; });
}

// A patch that changes one of these changes the other to match.
const graft::Selector<long()> total{"total"};         ///< What to charge, in cents.
const graft::Selector<Receipt()> receipt{"receipt"};  ///< Lines that add up to the total.

}  // namespace shop
