// A lock-free set that only grows. Nothing in it moves or is freed, so readers need no guard.
//
// A hash names one sequence of slots: a bucket of the root, the same bucket of one of its children,
// and so on down. A slot goes from null to a record once, and a link from null to a child once. An
// insertion takes the first null slot of its sequence, so two of one key meet at the same slot, and
// a search may stop at a null. A slot's tag is a hint, which is written after it. A slot without
// one is read, so a frozen inserter holds nobody up.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <graft/concurrent/atomic.hpp>

namespace graft::detail {

/// It does not own its records. A key is a hash, whose high bits must be well mixed, and a
/// predicate `has_key(const Record&)`.
template <class Record>
class HashTrie {
 public:
  constexpr HashTrie() = default;
  HashTrie(const HashTrie&) = delete;
  HashTrie& operator=(const HashTrie&) = delete;
  ~HashTrie() {
    for (const auto& child : children_) delete child.load(std::memory_order_relaxed);
  }

  template <class HasKey>
  [[nodiscard]] Record* find(std::uint64_t hash, HasKey has_key) const noexcept {
    Path path{hash};
    for (const HashTrie* node = this; node != nullptr;) {
      const Bucket& bucket = node->buckets_[path.bucket];
      node = follow(node->children_[path.next_child()]);
      if (node != nullptr) __builtin_prefetch(&node->buckets_[path.bucket]);  // The misses overlap.
      for (Lanes left = bucket.candidates(path.tag); left != 0; left &= left - 1) {
        Record* record = follow(bucket.slots[first_slot(left)]);
        if (record == nullptr || has_key(*record)) return record;
      }
    }
    return nullptr;
  }

  /// Returns the record with that key, which is `fresh` if there was none. If it runs out of
  /// memory, it has changed nothing.
  template <class HasKey>
  Record* insert(std::uint64_t hash, HasKey has_key, Record& fresh) {
    Path path{hash};
    for (HashTrie* node = this;; node = &node->child(path.next_child())) {
      Bucket& bucket = node->buckets_[path.bucket];
      for (Lanes left = bucket.candidates(path.tag); left != 0; left &= left - 1) {
        const std::size_t slot = first_slot(left);
        Record* earlier = offer(bucket.slots[slot], fresh);
        if (earlier == nullptr) {
          bucket.set_tag(slot, path.tag);
          return &fresh;
        }
        if (has_key(*earlier)) return earlier;
      }
    }
  }

 private:
  static constexpr unsigned bucket_bits = 8;
  static constexpr unsigned child_bits = 2;
  static constexpr unsigned tag_bits = 9;
  static constexpr unsigned slot_count = 7;

  /// `tag_bits` for each slot of a bucket.
  using Lanes = std::uint64_t;
  static constexpr Lanes lane = (Lanes{1} << tag_bits) - 1;
  static constexpr Lanes lowest_bits = ((Lanes{1} << (tag_bits * slot_count)) - 1) / lane;
  static constexpr Lanes highest_bits = lowest_bits << (tag_bits - 1);

  /// Sets the highest bit of each lane that is not zero. The others mean nothing.
  static constexpr Lanes nonzero(Lanes lanes) noexcept {
    return ((lanes & ~highest_bits) + (highest_bits - lowest_bits)) | lanes;
  }

  static constexpr std::size_t first_slot(Lanes lanes) noexcept {
    return static_cast<unsigned>(std::countr_zero(lanes)) / tag_bits;
  }

  /// Takes a hash apart from the top. It comes round again, so equal hashes only make a long path.
  struct Path {
    explicit Path(std::uint64_t hash) noexcept
        : rest(hash), bucket(take(bucket_bits)), tag(take(tag_bits)) {}

    std::size_t next_child() noexcept { return take(child_bits); }

    std::uint64_t take(unsigned bits) noexcept {
      rest = std::rotl(rest, static_cast<int>(bits));
      return rest % (std::uint64_t{1} << bits);
    }

    std::uint64_t rest;
    std::size_t bucket;
    Lanes tag;
  };

  /// One cache line.
  struct alignas(64) Bucket {
    /// The slots that have that tag, or none.
    [[nodiscard]] Lanes candidates(Lanes tag) const noexcept {
      const Lanes known = tags.load(std::memory_order_relaxed);
      return ~(nonzero(known) & nonzero(known ^ (tag * lowest_bits))) & highest_bits;
    }

    /// Relaxed, since whoever sees a tag uses it only to pass the slot by.
    void set_tag(std::size_t slot, Lanes tag) noexcept {
      tags.fetch_or(tag << (slot * tag_bits), std::memory_order_relaxed);
    }

    concurrent::Atomic<Lanes> tags{0};
    std::array<concurrent::Atomic<Record*>, slot_count> slots{};
  };

  /// Acquire pairs with the release in `offer`: a record or a child is seen complete.
  template <class T>
  static T* follow(const concurrent::Atomic<T*>& place) noexcept {
    return place.load(std::memory_order_acquire);
  }

  /// Returns what `place` held, which is null if it now holds `fresh`.
  template <class T>
  static T* offer(concurrent::Atomic<T*>& place, T& fresh) noexcept {
    T* earlier = nullptr;
    place.compare_exchange_strong(earlier, &fresh, std::memory_order_acq_rel,
                                  std::memory_order_acquire);
    return earlier;
  }

  HashTrie& child(std::size_t index) {
    if (HashTrie* known = follow(children_[index])) return *known;
    auto fresh = std::make_unique<HashTrie>();
    HashTrie* earlier = offer(children_[index], *fresh);
    return earlier != nullptr ? *earlier : *fresh.release();
  }

  std::array<Bucket, std::size_t{1} << bucket_bits> buckets_{};
  std::array<concurrent::Atomic<HashTrie*>, std::size_t{1} << child_bits> children_{};
};

}  // namespace graft::detail
