// A class's dispatch cache: an open-addressed table that readers fill, with no lock.
//
// A class record has a cache pointer and `since`. A commit that affects the class stores its
// version in `since`, then swaps in a shared cache, then publishes. That is the empty cache, or
// one with answers that the commit found for many classes at once; nobody fills either. Readers
// load the pointer, then `since`, and use the cache only if `since` is not above their view.
//
//   1. All who pass that check with one cache agree on every search. The cache was installed after
//      the commit that `since` names, and was still there after their views were published, so no
//      commit that affects the class lies between their views.
//   2. So anyone who passed may add what it found. A paused filler writes to a cache that a commit
//      has since taken out, where no later view looks.
//   3. A class's first cache of its own is installed empty, and the check is then made again, since
//      the empty cache that it replaced may be a later commit's. A larger one replaces the very
//      cache it copies.
//   4. An entry is claimed, written once, and published key last. A paused filler costs one entry.
//   5. A cache owns the chains of its entries and the cache that it outgrew. The commit that takes
//      it out retires it. A commit's answers count their holders, and the last one frees them.
#pragma once

#include <bit>
#include <cstddef>
#include <memory>
#include <optional>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/cache_layout.hpp>
#include <graft/next.hpp>

#include "runtime/support/arithmetic.hpp"

namespace graft::detail {

using CacheSlot = concurrent::Atomic<Cache*>;

inline constexpr CacheKey entry_size = sizeof(Entry);
inline constexpr CacheKey per_line = 4;           // Entries in a line of the processor's cache.
inline constexpr std::size_t longest_probe = 32;  // A cache may fill up with entries all at home.
inline constexpr std::uint64_t stride_factor = golden_ratio;

/// In the key of a lack of a method, so that the inline send does not take it for a hit.
inline constexpr CacheKey miss_mark = 2;

struct FreeCache {
  void operator()(Cache* cache) const noexcept;
};
using OwnedCache = std::unique_ptr<Cache, FreeCache>;

inline Cache* tag_cache(Entry* entries, std::size_t capacity) noexcept {
  const int shift = std::countl_zero(static_cast<CacheKey>((capacity * sizeof(Entry)) - 1));
  return reinterpret_cast<Cache*>(reinterpret_cast<std::byte*>(entries) + shift);
}

extern Entry only_vacant_entry;

/// Shared by all classes, never filled, never freed.
inline Cache* empty_cache() noexcept { return tag_cache(&only_vacant_entry, 1); }

/// Where to look after `looks` places were taken. First come the entry's neighbours, in the same
/// line of the processor's cache. From there, keys that share a home go separate ways.
inline CacheKey offset_of(CacheKey key, std::size_t looks) noexcept {
  const auto stride =
      static_cast<CacheKey>((key * stride_factor >> 32U) | 1U) * per_line * entry_size;
  const auto step = static_cast<CacheKey>(looks);
  return (key + (step / per_line * stride)) ^ (step % per_line * entry_size);
}

/// Nothing if `key` is not cached; a target with no `imp` if it is known to have no method.
inline std::optional<Target> find_entry(const Cache* cache, CacheKey key) noexcept {
  for (std::size_t looks = 0; looks < longest_probe; looks += per_line) {
#pragma GCC unroll 4
    for (std::size_t in_line = 0; in_line < per_line; ++in_line) {
      Entry& entry = *address_in(cache, offset_of(key, looks) ^ offset_of(0, in_line));
      // Acquire pairs with the release that published the entry.
      const CacheKey seen = entry.key.load(std::memory_order_acquire);
      if ((seen & ~miss_mark) == key) return Target{entry.imp, &frame_of(cache, entry)};
      if (seen == vacant_key) return std::nullopt;
    }
  }
  return std::nullopt;
}

/// Most methods that are not at home are beside it. This finds those with no branch to mispredict,
/// and has no `imp` for any other key.
inline Target find_beside(const Cache* cache, CacheKey key) noexcept {
  CacheKey beside = 0;
#pragma GCC unroll 4
  for (CacheKey step = entry_size; step < per_line * entry_size; step += entry_size) {
    const CacheKey seen = address_in(cache, key ^ step)->key.load(std::memory_order_relaxed);
    beside |= step & (CacheKey{0} - CacheKey{seen == key});
  }
  Entry& entry = *address_in(cache, key ^ beside);
  // Acquire pairs with the release that published the entry.
  if (entry.key.load(std::memory_order_acquire) != key) return {};
  return {entry.imp, &frame_of(cache, entry)};
}

/// A method, or with no `imp` the lack of one.
struct Answer {
  Imp imp = nullptr;
  const void* closure = nullptr;
  OwnedChain chain;  // Its `next`.
};

/// Takes over the answer's chain, or returns nothing if the cache should grow first.
std::optional<Target> add_entry(Cache* cache, CacheKey key, Answer& answer) noexcept;

/// One that no class has yet, with room for `entries`.
OwnedCache make_cache(std::size_t entries);

/// Closes such a cache to new entries. It is freed once each of so many holders has freed it.
void share_cache(Cache* cache, std::uint32_t holders) noexcept;

/// Replaces `full` in `slot` with a larger cache, unless another thread has replaced it already.
void grow_cache(CacheSlot& slot, Cache* full);

/// Leaves a shared cache in `slot`, and returns what was there.
inline OwnedCache take_cache(CacheSlot& slot, Cache* shared = empty_cache()) noexcept {
  // Release pairs with the reader's load of the slot, so that it sees `since` and the entries.
  // Acquire pairs with grow_cache: the cache is initialised.
  Cache* taken = slot.exchange(shared, std::memory_order_acq_rel);
  return OwnedCache{taken != empty_cache() ? taken : nullptr};
}

inline std::size_t cache_bytes(const Cache* cache) noexcept {
  return 2 * std::size_t{mask_of(cache)};
}

}  // namespace graft::detail
