#include "runtime/control/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

namespace graft::control {
namespace {

/// The descriptors' `revents`, in that order. Both are 0 if the time ran out.
std::array<short, 2> poll_both(pollfd socket, int stop, std::chrono::milliseconds time) noexcept {
  std::array<pollfd, 2> waits{{socket, {stop, POLLIN, 0}}};
  poll(waits.data(), waits.size(), static_cast<int>(std::clamp<long>(time.count(), 0, INT_MAX)));
  return {waits[0].revents, waits[1].revents};
}

}  // namespace

void Connection::allow(std::chrono::milliseconds time) noexcept {
  constexpr std::chrono::milliseconds as_good_as_for_ever = std::chrono::years{100};
  deadline_ = Clock::now() + std::min(time, as_good_as_for_ever);
}

bool Connection::await(short events) const noexcept {
  while (!has_timed_out()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    const auto [ready, stopped] = poll_both({socket_, events, 0}, stop_, left);
    if (ready != 0 || stopped != 0) return stopped == 0;
  }
  return false;
}

std::size_t Connection::read_some(std::span<char> into) noexcept {
  if (!await(POLLIN)) return 0;
  const ssize_t count = recv(socket_, into.data(), into.size(), MSG_DONTWAIT);
  return count > 0 ? static_cast<std::size_t>(count) : 0;
}

bool Connection::write(std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN || !await(POLLOUT)) {
      return false;
    }
  }
  return true;
}

void Connection::finish() noexcept {
  shutdown(socket_, SHUT_WR);
  std::array<char, 4096> unwanted{};
  while (read_some(unwanted) != 0) {
  }
}

bool Connection::stays_for(std::chrono::milliseconds time) const noexcept {
  // No event is asked for, so a peer that has only finished sending does not count as gone.
  const auto [hung_up, stopped] = poll_both({socket_, 0, 0}, stop_, time);
  return hung_up == 0 && stopped == 0;
}

}  // namespace graft::control
