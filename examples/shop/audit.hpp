// Counts the answers that mixed two versions.
#pragma once

#include <atomic>
#include <cstdint>

#include "shop.hpp"

namespace shop {

/// Under any one set of patches a receipt adds up to the total, so one that does not was made by
/// two. This looks at the answers alone, and takes nothing on graft's word. Thread-safe.
class Audit {
 public:
  void check(const Quote& answer) {
    if (sum(answer.receipt) != answer.total) ++mixed_;
  }

  [[nodiscard]] std::uint64_t mixed() const { return mixed_; }

 private:
  std::atomic<std::uint64_t> mixed_{0};
};

}  // namespace shop
