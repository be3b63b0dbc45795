// Resident memory over time, in a bounded space.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace graft::stress {

class MemoryTrend {
 public:
  struct Sample {
    double seconds;
    std::int64_t bytes;
  };

  /// Call it at even intervals. When it is full, it keeps every other sample.
  void add(Sample sample) {
    if (offered_++ % stride_ != 0) return;
    samples_.push_back(sample);
    if (samples_.size() < most_samples) return;
    for (std::size_t index = 0; index < most_samples / 2; ++index) {
      samples_[index] = samples_[2 * index];
    }
    samples_.resize(most_samples / 2);
    stride_ *= 2;
  }

  [[nodiscard]] const std::vector<Sample>& samples() const noexcept { return samples_; }

  /// From the median of the second quarter to that of the last. The first is for warming up.
  [[nodiscard]] std::int64_t growth() const {
    return samples_.size() < 4 ? 0 : median_of_quarter(3) - median_of_quarter(1);
  }

 private:
  static constexpr std::size_t most_samples = 64;

  [[nodiscard]] std::int64_t median_of_quarter(std::size_t quarter) const {
    std::vector<std::int64_t> sizes;
    for (std::size_t index = 0; index < samples_.size(); ++index) {
      if (4 * index / samples_.size() == quarter) sizes.push_back(samples_[index].bytes);
    }
    std::ranges::sort(sizes);
    return sizes[sizes.size() / 2];
  }

  std::vector<Sample> samples_;
  std::size_t offered_ = 0;
  std::size_t stride_ = 1;
};

}  // namespace graft::stress
