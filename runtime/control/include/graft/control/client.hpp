// Talking to a control endpoint, as the graft command does.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include <graft/export.hpp>

namespace graft::control {

/// The values may hold any bytes.
using Parameters = std::map<std::string, std::string, std::less<>>;

/// The most that a request's `wait` may be.
inline constexpr double longest_wait_seconds = 3600;

struct Reply {
  int status = 0;  ///< HTTP's.
  std::string body;
};

/// The socket's path may be of any length. Throws `socket_failed` if nothing was sent, and
/// `no_answer` if the connection ended or the time ran out after that.
[[nodiscard]] GRAFT_API Reply request(const std::string& socket, std::string_view method,
                                      std::string_view path, const Parameters& parameters,
                                      std::chrono::milliseconds timeout);

/// What the endpoint knows a plugin's file by: its SHA-256, as `sha256sum` prints it.
[[nodiscard]] GRAFT_API std::string content_hash(std::string_view bytes);

/// With escapes such as \n and \xff for all that a terminal would not show as it is.
[[nodiscard]] GRAFT_API std::string printable(std::string_view text);

}  // namespace graft::control
