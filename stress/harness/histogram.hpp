// Latencies, in a fixed space.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace graft::stress {

/// Eight buckets for each power of two, so a percentile is at most an eighth too high.
class Histogram {
 public:
  void add(std::uint64_t value) noexcept {
    const auto shift = static_cast<std::size_t>(60 - std::countl_zero(value | steps));
    ++buckets_[(shift * steps) + (value >> shift)];
    ++count_;
    largest_ = std::max(largest_, value);
  }

  void add(const Histogram& other) noexcept {
    for (std::size_t index = 0; index < buckets_.size(); ++index) {
      buckets_[index] += other.buckets_[index];
    }
    count_ += other.count_;
    largest_ = std::max(largest_, other.largest_);
  }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }

  /// What `share` of the values do not exceed. For 1, that is exactly the largest.
  [[nodiscard]] std::uint64_t percentile(double share) const noexcept {
    std::uint64_t seen = 0;
    for (std::size_t index = 0; index < buckets_.size(); ++index) {
      seen += buckets_[index];
      if (static_cast<double>(seen) < share * static_cast<double>(count_)) continue;
      const std::size_t shift = std::max<std::size_t>(index / steps, 1) - 1;
      return std::min(largest_, ((index - (shift * steps) + 1) << shift) - 1);
    }
    return largest_;
  }

 private:
  static constexpr std::uint64_t steps = 8;

  std::array<std::uint64_t, 62 * steps> buckets_{};
  std::uint64_t count_ = 0;
  std::uint64_t largest_ = 0;
};

}  // namespace graft::stress
