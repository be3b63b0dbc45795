// What scenarios check with. Any thread may call all of it, in a forked child too.
#pragma once

#include <fmt/format.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

#include <graft/error.hpp>

#include "harness/board.hpp"
#include "harness/history.hpp"

namespace graft::stress {

/// Reports a violation, which ends the scenario once each thread has finished its operation.
void violation(std::string_view what) noexcept;

template <class... Args>
bool expect(bool holds, fmt::format_string<const Args&...> otherwise, const Args&... args) {
  if (!holds) [[unlikely]]
    violation(fmt::format(otherwise, args...));
  return holds;
}

inline bool expect_equal(std::uint64_t found, std::uint64_t due, const char* what) {
  return found == due || expect(false, "{} is {}, and should be {}", what, found, due);
}

/// Whether `work` throws graft's error with that code. Any other exception passes.
template <class Work>
bool throws(ErrorCode code, Work work) {
  try {
    work();
    return false;
  } catch (const Error& error) {
    if (error.code() != code) throw;
    return true;
  }
}

/// Polls until `condition` holds or there is a violation. If it never does, that is a hang, which
/// is reported as a wait for `what`.
void await(std::string_view what, const std::function<bool()>& condition);

/// An amount that reports being used after its end, or ended twice. None may outlive its scenario.
class Canary {
 public:
  explicit Canary(Amount amount = 0) noexcept;
  Canary(const Canary& other) noexcept : Canary(other.get()) {}
  Canary& operator=(const Canary&) = delete;
  ~Canary();

  [[nodiscard]] Amount get() const noexcept {
    if (seal_ != ~amount_) [[unlikely]]
      violation("an object or a method's captured state was used after it was destroyed");
    return amount_;
  }

  static std::uint64_t living() noexcept;

 private:
  // Volatile, so that the destructor's store and each check are really made.
  volatile Amount amount_;
  volatile Amount seal_;
};

/// A number that tells other threads how far one has got: who reads it also sees what came before.
/// That is done with fences, which ThreadSanitizer ignores, so it hides no race of graft's.
class Mark {
 public:
  void set(std::uint64_t value) noexcept {
    std::atomic_thread_fence(std::memory_order_release);
    value_.set(value);
  }

  /// Returns the new value.
  std::uint64_t advance() noexcept {
    std::atomic_thread_fence(std::memory_order_release);
    const std::uint64_t value = value_.add() + 1;
    std::atomic_thread_fence(std::memory_order_acquire);
    return value;
  }

  [[nodiscard]] std::uint64_t get() const noexcept {
    const std::uint64_t value = value_.get();
    std::atomic_thread_fence(std::memory_order_acquire);
    return value;
  }

 private:
  Counter value_;
};

}  // namespace graft::stress
