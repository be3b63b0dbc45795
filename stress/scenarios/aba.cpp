// The textbook victim of ABA: a lock-free stack whose pop compares only an address. Its few nodes
// go back on it the moment that graft calls them free, so each address returns as soon as it can.
#include <atomic>
#include <vector>

#include <graft/concurrent/retire.hpp>

#include "harness/run.hpp"

namespace graft::stress::aba {
namespace {

class Stack {
 public:
  explicit Stack(std::size_t size) : nodes_(size) {
    for (Node& node : nodes_) {
      node.stack = this;
      push(node);
    }
  }

  /// Returns false if the stack is empty.
  bool pop_and_retire() {
    const concurrent::Guard guard;
    // Acquire pairs with `push`: the node's fields are written.
    for (Node* top = top_.load(std::memory_order_acquire); top != nullptr;) {
      Node& node = *top;
      const std::uint64_t life = node.lives;
      Node* below = node.below;
      maybe_pause(16);
      expect(node.lives == life, "a node was reused under a guard that had seen it");
      if (!top_.compare_exchange_strong(top, below, std::memory_order_acquire)) continue;
      if (expect(node.pops.add() == life, "a node was popped twice")) {
        concurrent::retire(node, sizeof node);
      }
      return true;
    }
    return false;
  }

  /// Once all that was retired is back.
  void expect_whole() const {
    std::size_t count = 0;
    for (const Node* node = top_.load(std::memory_order_acquire);
         node != nullptr && count <= nodes_.size(); node = node->below) {
      ++count;
    }
    expect_equal(count, nodes_.size(), "the count of nodes on the stack");
  }

 private:
  struct Node final : concurrent::Retirable {
    void reclaim() noexcept override {
      lives = lives + 1;
      stack->push(*this);
    }

    Stack* stack = nullptr;
    Node* below = nullptr;
    volatile std::uint64_t lives = 0;
    Counter pops;
  };

  void push(Node& node) noexcept {
    node.below = top_.load(std::memory_order_relaxed);
    while (!top_.compare_exchange_weak(node.below, &node, std::memory_order_release,
                                       std::memory_order_relaxed)) {
    }
  }

  std::vector<Node> nodes_;
  std::atomic<Node*> top_{nullptr};
};

void body(Run& run) {
  Stack stack{2 * run.threads()};
  run.race({{"pop", run.threads(), [&](Worker& /*worker*/) {
               if (stack.pop_and_retire()) return;
               concurrent::collect();
               maybe_pause(4);
             }}});
  expect(concurrent::quiesce(std::chrono::milliseconds::max()), "quiesce gave up");
  stack.expect_whole();
}

const Scenario scenario{"aba", "a lock-free stack whose addresses are reused at once", body};

}  // namespace
}  // namespace graft::stress::aba
