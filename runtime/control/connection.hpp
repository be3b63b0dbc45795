// Reading and writing a socket, with a deadline.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>

namespace graft::control {

/// A connected socket, which it does not own. No call raises SIGPIPE or waits past the deadline.
class Connection {
 public:
  /// All waits end once `stop` is readable.
  explicit Connection(int socket, int stop = -1) noexcept : socket_(socket), stop_(stop) {}

  /// Sets the deadline, which until then has passed.
  void allow(std::chrono::milliseconds time) noexcept;

  /// Returns 0 at the end of the input, after a failure, and once it has timed out.
  std::size_t read_some(std::span<char> into) noexcept;

  /// Returns false if it gave up.
  bool write(std::string_view bytes) noexcept;

  /// Ends the output and drops the rest of the input, so that a peer which is still sending gets to
  /// read its answer.
  void finish() noexcept;

  /// Waits that long. Returns false at once if the peer has gone or `stop` is readable.
  [[nodiscard]] bool stays_for(std::chrono::milliseconds time) const noexcept;

  [[nodiscard]] bool has_timed_out() const noexcept { return Clock::now() >= deadline_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool await(short events) const noexcept;

  int socket_;
  int stop_;
  Clock::time_point deadline_;
};

}  // namespace graft::control
