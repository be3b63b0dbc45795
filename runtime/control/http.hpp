// HTTP/1.1: a server's requests and responses, and a client's one exchange.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <graft/control/client.hpp>

#include "runtime/control/rejection.hpp"
#include "runtime/control/target.hpp"

namespace graft::control {

class Connection;

inline constexpr std::uint32_t max_header_bytes = 32U << 10U;
inline constexpr std::uint32_t max_body_bytes = 32U << 10U;

struct Request {
  std::string method;
  Target target;
  std::string body;
  bool keeps_alive = false;  ///< The client may send another on this connection.
};

struct Response {
  unsigned status = 200;
  std::string_view content_type;
  std::string body;
  std::string_view allow;  ///< For a 405: the method that the path does take.
};

/// The requests of one connection, in turn.
class RequestReader {
 public:
  explicit RequestReader(Connection& connection) noexcept : connection_(&connection) {}

  /// Nothing if the client left without a word, or has had its say and stays silent. Throws a
  /// Rejection.
  std::optional<Request> next();

 private:
  Connection* connection_;
  std::string unparsed_;
  bool is_first_ = true;
};

/// Returns whether the connection is good for another request, which it is only with `keep_alive`.
bool write_response(Connection& connection, const Response& response, bool keep_alive = false);

/// The client's side. Throws `no_answer`.
Reply exchange(Connection& connection, std::string_view method, std::string_view path,
               const Parameters& parameters);

}  // namespace graft::control
