// The blocks' owners may be writing to them. So the kernel copies them, which is no data race, and
// cannot crash on a block that was unmapped behind graft's back.
#include "concurrent/checker/reach.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <span>
#include <system_error>
#include <utility>

namespace graft::concurrent::checker {
namespace {
constexpr std::size_t word_size = sizeof(std::uintptr_t);
constexpr std::size_t words_at_once = 32'768;
}  // namespace

Reach::Reach(const Ledger& ledger) : copy_(words_at_once) {
  for (const auto& [address, block] : ledger.blocks) {
    if (block.freed_at == nullptr) nodes_.push_back({address, &block, false});
  }
  if (nodes_.empty()) return;
  for (const void* root : ledger.roots)
    unread_.push_back({reinterpret_cast<std::uintptr_t>(root), 1});
}

void Reach::drop_reached() {
  std::erase_if(nodes_, [](const Node& node) { return node.is_reached; });
}

void Reach::reach(Node& node) {
  node.is_reached = true;
  const std::uintptr_t first = (node.address + word_size - 1) / word_size;
  const std::uintptr_t end = (node.address + node.block->size) / word_size;
  if (first < end) unread_.push_back({first * word_size, end - first});
}

void Reach::follow(std::uintptr_t word) {
  if (word < nodes_.front().address) return;
  // Most words are no address at all, and lie outside the blocks on one side or the other.
  const auto after = word >= nodes_.back().address
                         ? nodes_.end()
                         : std::ranges::upper_bound(nodes_, word, {}, &Node::address);
  Node& node = *std::prev(after);
  if (!node.is_reached && node.block->covers(word - node.address)) reach(node);
}

void Reach::follow_some() {
  std::vector<iovec> sources;
  std::size_t total = 0;
  while (!unread_.empty() && sources.size() < IOV_MAX && total < words_at_once) {
    Words& next = unread_.back();
    const std::size_t count = std::min(next.count, words_at_once - total);
    sources.push_back({reinterpret_cast<void*>(next.address), count * word_size});
    total += count;
    next = {next.address + (count * word_size), next.count - count};
    if (next.count == 0) unread_.pop_back();
  }
  const iovec target{copy_.data(), total * word_size};
  const ssize_t copied = process_vm_readv(gettid(), &target, 1, sources.data(), sources.size(), 0);
  if (std::cmp_not_equal(copied, target.iov_len)) {
    throw std::system_error{copied < 0 ? errno : EFAULT, std::generic_category(),
                            "cannot read graft's blocks with process_vm_readv"};
  }
  for (const std::uintptr_t word : std::span{copy_}.first(total)) follow(word);
}

}  // namespace graft::concurrent::checker
