#include "runtime/registry/cache.hpp"

#include <algorithm>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include <graft/concurrent/allocator.hpp>

namespace graft::detail {
namespace {

constexpr CacheKey claimed_key = vacant_key - 1;
constexpr std::size_t alignment = cache_shift_bits + 1;
constexpr std::size_t first_capacity = 2;

/// Lies just before a cache's entries.
struct Header {
  Cache* outgrown;
  std::uint16_t padding;  // Between the start of the block and this header.
  bool is_shared = false;
  concurrent::Atomic<std::uint32_t> count{0};  // Of its entries, or of its holders if it is shared.
};
static_assert(sizeof(Header) == concurrent::default_alignment);

Header& header_of(const Cache* cache) noexcept {
  return *(reinterpret_cast<Header*>(first_entry(cache)) - 1);
}

std::size_t capacity_of(const Cache* cache) noexcept { return (mask_of(cache) / entry_size) + 1; }

std::span<Entry> entries_of(const Cache* cache) noexcept {
  return {first_entry(cache), capacity_of(cache)};
}

// Aligned by hand, which is several times quicker than asking the C library.
Cache* allocate_cache(std::size_t capacity, Cache* outgrown) {
  const std::size_t boundary = capacity > per_line ? per_line * sizeof(Entry) : alignment;
  auto* block =
      static_cast<std::byte*>(concurrent::allocate(boundary + (2 * capacity * entry_size)));
  const auto padding = static_cast<std::uint16_t>(
      -(reinterpret_cast<std::uintptr_t>(block) + sizeof(Header)) & (boundary - 1));
  auto* entries = reinterpret_cast<Entry*>(new (block + padding) Header{outgrown, padding} + 1);
  std::uninitialized_default_construct_n(entries, capacity);
  return tag_cache(entries, capacity);
}

void free_block(Cache* cache) noexcept {
  Header& header = header_of(cache);
  concurrent::allocator().free(reinterpret_cast<std::byte*>(&header) - header.padding);
}

bool is_shared(const Cache* cache) noexcept {
  return cache == empty_cache() || header_of(cache).is_shared;
}

/// A vacant entry for `key`, now the caller's, or null if there is none worth having.
Entry* claim(Cache* cache, CacheKey key) noexcept {
  concurrent::Atomic<std::uint32_t>& used = header_of(cache).count;
  const bool is_crowded =
      std::size_t{used.load(std::memory_order_relaxed)} * 2 >= capacity_of(cache);
  for (std::size_t looks = 0; looks < (is_crowded ? 1 : longest_probe); ++looks) {
    Entry& entry = *address_in(cache, offset_of(key, looks));
    CacheKey seen = entry.key.load(std::memory_order_relaxed);
    if (seen == vacant_key &&
        entry.key.compare_exchange_strong(seen, claimed_key, std::memory_order_relaxed)) {
      // Only a measure of crowding, so a lost update does no harm.
      used.store(used.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
      return &entry;
    }
  }
  return nullptr;
}

Target publish(Cache* cache, Entry& entry, CacheKey key, Imp imp, Frame frame) noexcept {
  entry.imp = imp;
  const Frame* placed = new (&frame_of(cache, entry)) Frame{frame};
  // Release pairs with the acquire of whoever finds the key: it never calls a half-written entry.
  entry.key.store(imp != nullptr ? key : key | miss_mark, std::memory_order_release);
  return {imp, placed};
}

}  // namespace

alignas(alignment) constinit Entry only_vacant_entry;

void FreeChain::operator()(const Link* first) const noexcept {
  concurrent::allocator().free(const_cast<Link*>(first));
}

void FreeCache::operator()(Cache* cache) const noexcept {
  while (cache != nullptr) {
    // Each holder's release pairs with the last one's acquire: no use comes after the free.
    if (is_shared(cache) && header_of(cache).count.fetch_sub(1, std::memory_order_acq_rel) != 1)
      return;
    for (Entry& entry : entries_of(cache)) {
      // In a forked child, a filler that did not come along may have left an entry half written.
      if (entry.owns_next && entry.key.load(std::memory_order_relaxed) != claimed_key)
        FreeChain{}(frame_of(cache, entry).next);
    }
    free_block(std::exchange(cache, header_of(cache).outgrown));
  }
}

std::optional<Target> add_entry(Cache* cache, CacheKey key, Answer& answer) noexcept {
  if (is_shared(cache)) return std::nullopt;
  Entry* entry = claim(cache, key);
  if (entry == nullptr) return std::nullopt;
  entry->owns_next = answer.chain != nullptr;
  return publish(cache, *entry, key, answer.imp, {answer.closure, answer.chain.release()});
}

OwnedCache make_cache(std::size_t entries) {
  return OwnedCache{allocate_cache(std::bit_ceil(2 * entries), nullptr)};
}

void share_cache(Cache* cache, std::uint32_t holders) noexcept {
  header_of(cache).is_shared = true;
  header_of(cache).count.store(holders, std::memory_order_relaxed);
}

void grow_cache(CacheSlot& slot, Cache* full) {
  // A commit's answers are not copied, so that a cache holds only what was sent.
  const std::span<Entry> entries = is_shared(full) ? std::span<Entry>{} : entries_of(full);
  Cache* larger = allocate_cache(std::max(first_capacity, 2 * entries.size()),
                                 full != empty_cache() ? full : nullptr);
  for (Entry& entry : entries) {
    // Acquire pairs with `publish`. An entry that is published after this look is filled again.
    const CacheKey seen = entry.key.load(std::memory_order_acquire);
    if (seen == vacant_key || seen == claimed_key) continue;
    const CacheKey key = seen & ~miss_mark;
    if (Entry* copy = claim(larger, key))
      publish(larger, *copy, key, entry.imp, frame_of(full, entry));
  }
  // Release pairs with each load of the slot: the copies are written.
  if (!slot.compare_exchange_strong(full, larger, std::memory_order_release,
                                    std::memory_order_relaxed)) {
    free_block(larger);
  }
}

}  // namespace graft::detail
