// An owned file descriptor, and why a system call failed.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace graft::detail {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  [[nodiscard]] bool is_open() const noexcept { return number_ >= 0; }
  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  int number_;
};

/// What `errno` says.
inline std::string system_cause() { return std::generic_category().message(errno); }

/// Throws std::system_error for `errno`, with `subject` at the start of its message.
[[noreturn]] inline void throw_system_error(const std::string& subject) {
  throw std::system_error{errno, std::generic_category(), subject};
}

}  // namespace graft::detail
