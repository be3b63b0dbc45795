// Which blocks lead to which. A block leads to another if any aligned word in it is an address
// inside the other. Memory that is not in the ledger is not followed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "concurrent/checker/ledger.hpp"

namespace graft::concurrent::checker {

/// Use it with the ledger's mutex held throughout.
class Reach {
 public:
  struct Node {
    std::uintptr_t address;
    const Block* block;
    bool is_reached;
  };

  /// Starts with all live blocks, none of them reached. The first spread starts at the roots too.
  explicit Reach(const Ledger& ledger);

  /// Reaches the blocks that `is_start` accepts, and all that they lead to. Throws
  /// std::system_error if memory cannot be read.
  template <class IsStart>
  void spread_from(IsStart is_start) {
    for (Node& node : nodes_) {
      if (!node.is_reached && is_start(*node.block)) reach(node);
    }
    while (!unread_.empty()) follow_some();
  }

  /// Forgets the reached blocks.
  void drop_reached();

  /// In address order.
  [[nodiscard]] const std::vector<Node>& nodes() const noexcept { return nodes_; }

 private:
  struct Words {
    std::uintptr_t address;
    std::size_t count;
  };

  void reach(Node& node);
  void follow(std::uintptr_t word);
  void follow_some();

  std::vector<Node> nodes_;
  std::vector<Words> unread_;
  std::vector<std::uintptr_t> copy_;
};

}  // namespace graft::concurrent::checker
