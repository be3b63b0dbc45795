// What a scenario's process tells the one that watches it. It lies in shared memory, so the figures
// outlast a crash or a hang, and it starts as zeros.
//
// The atomics here, like all of the harness's own, are relaxed. They must not order graft's
// accesses, which would hide a race from ThreadSanitizer.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "harness/histogram.hpp"

namespace graft::stress {

inline constexpr std::size_t most_threads = 1024;

class Counter {
 public:
  [[nodiscard]] std::uint64_t get() const noexcept {
    return value_.load(std::memory_order_relaxed);
  }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }

  /// Returns the value before.
  std::uint64_t add(std::uint64_t amount = 1) noexcept {
    return value_.fetch_add(amount, std::memory_order_relaxed);
  }
  void subtract(std::uint64_t amount = 1) noexcept { add(-amount); }

  void raise_to(std::uint64_t value) noexcept {
    for (std::uint64_t seen = get(); seen < value;) {
      if (value_.compare_exchange_weak(seen, value, std::memory_order_relaxed)) return;
    }
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// Cut to fit.
template <std::size_t Size>
class Text {
 public:
  void set(std::string_view text) noexcept { size_ = text.copy(letters_.data(), Size); }
  [[nodiscard]] std::string get() const {
    return std::string{std::string_view{letters_.data(), Size}.substr(0, size_)};
  }

 private:
  std::array<char, Size> letters_;
  std::size_t size_;
};

/// One thread's part. The watcher reads more than the counters only once the process has ended.
struct alignas(64) Lane {
  Counter is_busy;
  Counter beats;  ///< While the lane is busy, it has hung if this stands still.
  Counter operations;
  Counter sends;
  Text<24> role;
  Text<80> awaited;
  Histogram latency;
};

struct Board {
  /// Maps the file, and makes it large enough. Throws std::system_error.
  static Board& map(int descriptor);
  void unmap() noexcept;

  /// The first is the main thread's.
  std::span<Lane> lanes() noexcept {
    return std::span{all_lanes}.first(1 + (workers.get() <= most_threads ? workers.get() : 0));
  }

  /// Over all lanes.
  std::uint64_t total(Counter Lane::* counter) noexcept;

  Counter is_interrupted;  ///< The one field that the watcher writes.
  Counter has_finished;
  Counter workers;
  Counter commits;
  Counter checked_reads;
  Counter peak_bytes_awaiting_free;
  Counter bytes_left;  ///< What graft still holds when the scenario has ended and all is freed.
  Counter violations;
  std::array<Text<400>, 5> first_violations;
  std::array<Lane, 1 + most_threads> all_lanes;
};

}  // namespace graft::stress
