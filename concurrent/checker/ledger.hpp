// The checking allocator's record of every block, live or in quarantine.
//
// One mutex covers it all. It is the last of graft's locks: neither the host's allocator nor a
// user's destructor runs under it, and a fork takes it after the others. A block is entered after
// it is allocated and struck out before it is given back, so under the mutex each can be read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory_resource>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include <graft/concurrent/allocator.hpp>

#include "concurrent/checker/hooks.hpp"
#include "concurrent/checker/stacks.hpp"

namespace graft::concurrent::checker {

struct Block {
  /// An empty block covers its own address.
  [[nodiscard]] bool covers(std::size_t offset) const noexcept {
    return offset < size || offset == 0;
  }

  std::size_t size = 0;
  std::uint64_t number = 0;  // How many allocations came before it.
  const Stack* allocated_at = nullptr;
  const Stack* freed_at = nullptr;  // Set while it is in quarantine.
  Label label;
  int anchors = 0;
};

/// As in `instance of "Cart"`, or `block`.
std::string describe(const Label& label);

/// Writes to standard error, after what the program has left in standard output's buffer.
void print(std::string_view text) noexcept;

/// Everything but `mutex` is used with the mutex held.
class Ledger {
  /// The C library's heap. A host's `operator new` is user code, which must not run in a hook.
  class Memory final : public std::pmr::memory_resource {
    void* do_allocate(std::size_t size, std::size_t alignment) override;
    void do_deallocate(void* block, std::size_t size, std::size_t alignment) override;
    bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }
  };
  Memory memory_;

 public:
  using Blocks = std::pmr::map<std::uintptr_t, Block>;

  /// The entry whose bytes include `address`, or null.
  Blocks::value_type* find(const void* address) noexcept;

  std::mutex mutex;
  Stacks stacks{memory_};
  Blocks blocks{&memory_};
  std::pmr::set<const void*> roots{&memory_};
  std::uint64_t allocations = 0;
  std::pmr::deque<Blocks::iterator> quarantine{&memory_};  // Oldest first.
  std::size_t quarantined_bytes = 0;
};

/// Only if `is_on`.
Ledger& ledger() noexcept;

/// Makes the ledger and sets `is_on`.
void turn_on();

}  // namespace graft::concurrent::checker
