#include "concurrent/checker/ledger.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "concurrent/checker/choice.hpp"
#include "concurrent/immortal.hpp"

namespace graft::concurrent::checker {

constinit bool is_on = false;

namespace {

constexpr std::size_t quarantine_blocks = 65'536;
constexpr std::size_t quarantine_bytes = std::size_t{64} << 20U;

// Fills a new block, so that no pointer which its memory last held seems to keep a leak in use.
constexpr int filler = 0xa5;

constinit Ledger* the_ledger = nullptr;

std::uintptr_t number_of(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address);
}

/// Prints `what` and the stacks, and aborts. `lock` is let go first, for a handler of the signal.
template <class What>
[[noreturn]] void stop(std::unique_lock<std::mutex>& lock, const Backtrace& here,
                       const Block* block, What what) noexcept {
  try {
    StackPrinter printer;
    std::string text =
        fmt::format("graft: {}\n  at:\n{}", what(), printer.lines(ledger().stacks.intern(here)));
    if (block != nullptr && block->freed_at != nullptr) {
      text += "  first freed at:\n" + printer.lines(*block->freed_at);
    }
    if (block != nullptr) text += "  allocated at:\n" + printer.lines(*block->allocated_at);
    print(text);
  } catch (const std::exception&) {
    print(
        "graft: a block was freed twice, or by the wrong allocator; its stacks cannot be shown\n");
  }
  lock.unlock();
  std::abort();
}

std::string summary(const Block& block) {
  return fmt::format("{} ({} bytes)", describe(block.label), block.size);
}

std::string bad_free(const void* address, const Ledger::Blocks::value_type* entry) {
  if (entry == nullptr) {
    return fmt::format(
        "foreign free of {}: graft's allocator did not give it out, or it was freed before the "
        "quarantine's last {} blocks or {} MiB; free a block once, where it came from",
        address, quarantine_blocks, quarantine_bytes >> 20U);
  }
  const auto& [start, block] = *entry;
  if (start == number_of(address)) {
    return fmt::format("double free of {} at {}; free it once", summary(block), address);
  }
  return fmt::format("foreign free of {}, which is {} bytes into {}; free the block's start",
                     address, number_of(address) - start, summary(block));
}

void enter(void* address, std::size_t size, const Backtrace& here, int anchors) {
  std::memset(address, filler, size);
  Ledger& all = ledger();
  std::unique_lock lock{all.mutex};
  const auto [entry, is_new] =
      all.blocks.try_emplace(number_of(address), Block{.size = size,
                                                       .number = all.allocations,
                                                       .allocated_at = &all.stacks.intern(here),
                                                       .freed_at = nullptr,
                                                       .label = {},
                                                       .anchors = anchors});
  if (!is_new) {
    const Block& earlier = entry->second;
    stop(lock, here, &earlier, [&] {
      return fmt::format(
          "the address of {} was given out again, so it was freed behind graft's back; free it "
          "with graft::concurrent::allocator()",
          summary(earlier));
    });
  }
  ++all.allocations;
}

void* allocate_and_enter(Allocator& source, std::size_t size, std::size_t alignment,
                         const Backtrace& here, int anchors) noexcept {
  // With a byte to spare, a pointer to its end, as in a full vector, does not hold the next block.
  void* block = size != SIZE_MAX ? source.allocate(size + 1, alignment) : nullptr;
  if (block == nullptr) return nullptr;
  try {
    enter(block, size, here, anchors);
    return block;
  } catch (const std::bad_alloc&) {
    source.free(block);
    return nullptr;
  }
}

/// Returns false if memory is too short for that, and then the block is struck out.
bool quarantine(void* address, const Backtrace& here) noexcept {
  Ledger& all = ledger();
  std::unique_lock lock{all.mutex};
  const auto entry = all.blocks.find(number_of(address));
  if (entry == all.blocks.end() || entry->second.freed_at != nullptr) {
    const auto* around = all.find(address);
    stop(lock, here, around != nullptr ? &around->second : nullptr,
         [&] { return bad_free(address, around); });
  }
  Block& block = entry->second;
  try {
    block.freed_at = &all.stacks.intern(here);
    all.quarantine.push_back(entry);
  } catch (const std::bad_alloc&) {
    all.blocks.erase(entry);
    return false;
  }
  all.quarantined_bytes += block.size;
  if (block.label.kind != nullptr) block.label.kind->on_free(block.label.address);
  return true;
}

/// Strikes out and returns the oldest block of an overfull quarantine. The newest always stays.
void* take_overdue() noexcept {
  Ledger& all = ledger();
  const std::scoped_lock lock{all.mutex};
  const std::size_t count = all.quarantine.size();
  if (count <= 1 || (count <= quarantine_blocks && all.quarantined_bytes <= quarantine_bytes)) {
    return nullptr;
  }
  const auto oldest = all.quarantine.front();
  void* address = reinterpret_cast<void*>(oldest->first);
  all.quarantined_bytes -= oldest->second.size;
  all.quarantine.pop_front();
  all.blocks.erase(oldest);
  return address;
}

// The inherited `reallocate` always moves a block, so a stale pointer to it is caught too.
class CheckingAllocator final : public Allocator {
 public:
  void* allocate(std::size_t size, std::size_t alignment) noexcept override {
    return allocate_and_enter(detail::chosen_allocator(), size, alignment,
                              Backtrace{__builtin_return_address(0)}, 0);
  }

  void free(void* block) noexcept override {
    Allocator& chosen = detail::chosen_allocator();
    if (!quarantine(block, Backtrace{__builtin_return_address(0)})) chosen.free(block);
    while (void* overdue = take_overdue()) chosen.free(overdue);
  }
};

constinit Immortal<CheckingAllocator> checking_instance;

}  // namespace

void* Ledger::Memory::do_allocate(std::size_t size, std::size_t alignment) {
  return detail::or_bad_alloc(system_allocator().allocate(size, alignment));
}

void Ledger::Memory::do_deallocate(void* block, std::size_t /*size*/, std::size_t /*alignment*/) {
  system_allocator().free(block);
}

Ledger::Blocks::value_type* Ledger::find(const void* address) noexcept {
  auto entry = blocks.upper_bound(number_of(address));
  if (entry == blocks.begin()) return nullptr;
  --entry;
  return entry->second.covers(number_of(address) - entry->first) ? &*entry : nullptr;
}

Ledger& ledger() noexcept { return *the_ledger; }

void turn_on() {
  static Immortal<Ledger> only;
  the_ledger = &only.value;
  // The first backtrace loads the unwinder, which is not to happen under one of graft's locks.
  [[maybe_unused]] const Backtrace first{nullptr};
  is_on = true;
}

Allocator& checking_allocator() noexcept { return checking_instance.value; }

void* allocate_anchored(Allocator& source, std::size_t size, std::size_t alignment) noexcept {
  return allocate_and_enter(source, size, alignment, Backtrace{__builtin_return_address(0)}, 1);
}

std::string describe(const Label& label) {
  return label.kind != nullptr ? fmt::format("{} {:?}", label.kind->noun, label.name) : "block";
}

void print(std::string_view text) noexcept {
  // Another thread may hold a stream's lock for ever. `exit` flushes that stream all the same.
  if (ftrylockfile(stdout) == 0) {
    static_cast<void>(std::fflush(stdout));
    funlockfile(stdout);
  }
  while (!text.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(STDERR_FILENO, text.data(), text.size()));
    if (count <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(count));
  }
}

void set_label(const Label& label) noexcept {
  const std::scoped_lock lock{ledger().mutex};
  if (auto* entry = ledger().find(label.address)) entry->second.label = label;
}

void add_anchors(const void* address, int count) noexcept {
  const std::scoped_lock lock{ledger().mutex};
  if (auto* entry = ledger().find(address)) entry->second.anchors += count;
}

void add_root(const void* word) noexcept {
  const std::scoped_lock lock{ledger().mutex};
  try {
    ledger().roots.insert(word);
  } catch (const std::bad_alloc&) {
    return;  // What it holds is reported.
  }
}

void keep_symbols_of(const char* path) noexcept {
  const std::scoped_lock lock{ledger().mutex};
  try {
    ledger().stacks.keep_symbols_of(path);
  } catch (const std::bad_alloc&) {
    return;  // Its frames are shown without names.
  }
}

void stop_at_use_of_freed(std::string_view what, const void* address) noexcept {
  const Backtrace here{__builtin_return_address(0)};
  std::unique_lock lock{ledger().mutex};
  const auto* entry = ledger().find(address);
  const Block* block = entry != nullptr ? &entry->second : nullptr;
  stop(lock, here, block, [&] {
    return fmt::format("{} {} at {}; each reference is released once", what,
                       block != nullptr ? summary(*block) : "a freed block", address);
  });
}

}  // namespace graft::concurrent::checker
