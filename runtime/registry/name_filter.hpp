// A Bloom filter of selector names, which lets a search pass over most lists without opening them.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/registry/selector_key.hpp"
#include "runtime/support/arithmetic.hpp"

namespace graft::detail {

/// The part of a test that is the same for every filter: a word to look at, and three bits in it.
struct NameProbe {
  explicit NameProbe(NameId wanted) noexcept : name(wanted) {
    // Mixed in two rounds, since the ids of one list are often evenly spaced.
    std::uint64_t hash = wanted * golden_ratio;
    hash = (hash ^ hash >> 32U) * golden_ratio;
    word = static_cast<std::uint32_t>(hash >> 20U);
    for (const unsigned shift : {58U, 52U, 46U}) bits |= std::uint64_t{1} << (hash >> shift & 63U);
  }

  NameId name;
  std::uint32_t word;
  std::uint64_t bits = 0;
};

/// A filter folded into one word. With 20 names it is wrong about once in 4.
struct WordFilter {
  static constexpr WordFilter unknown() noexcept { return {UINT64_MAX}; }
  [[nodiscard]] bool may_hold(NameProbe probe) const noexcept { return (~bits & probe.bits) == 0; }
  bool operator==(const WordFilter&) const = default;

  std::uint64_t bits;
};

/// With 20 names it is wrong about once in 100.
class ListFilter {
 public:
  void add(NameProbe probe) noexcept { words_[probe.word % words_.size()] |= probe.bits; }
  [[nodiscard]] bool may_hold(NameProbe probe) const noexcept {
    return WordFilter{words_[probe.word % words_.size()]}.may_hold(probe);
  }
  [[nodiscard]] WordFilter folded() const noexcept {
    return {words_[0] | words_[1] | words_[2] | words_[3]};
  }

 private:
  std::array<std::uint64_t, 4> words_{};
};

}  // namespace graft::detail
