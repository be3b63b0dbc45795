#include "runtime/control/http.hpp"

#include <fmt/format.h>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <boost/beast/http/string_body.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "runtime/control/connection.hpp"
#include "runtime/support/errors.hpp"

namespace graft::control {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;

/// RFC 9110, section 10.1.1. The expectation of an HTTP/1.0 client is ignored.
template <bool is_request>
bool expects_continue(const http::message<is_request, http::string_body>& message) {
  const auto [first, last] = message.equal_range(http::field::expect);
  return is_request && message.version() > 10 && std::any_of(first, last, [](const auto& field) {
           return http::token_list{field.value()}.exists("100-continue");
         });
}

/// Feeds the parser until it has a whole message. It starts with `unparsed`, and leaves the rest
/// there.
template <bool is_request>
error_code receive(Connection& connection, http::parser<is_request, http::string_body>& parser,
                   std::string& unparsed) {
  parser.eager(true);
  std::array<char, 16384> piece{};
  std::size_t parsed = 0;
  bool is_expect_checked = false;
  for (bool needs_more = unparsed.empty(); !parser.is_done(); needs_more = true) {
    if (needs_more) {
      if (parser.is_header_done() && !std::exchange(is_expect_checked, true) &&
          expects_continue(parser.get())) {
        connection.write("HTTP/1.1 100 Continue\r\n\r\n");
      }
      const std::size_t count = connection.read_some(piece);
      if (count == 0) return http::error::partial_message;
      unparsed.append(piece.data(), count);
    }
    // Empty lines before the start line are ignored (RFC 9112, section 2.2).
    std::size_t taken =
        parser.got_some() ? 0 : std::min(unparsed.find_first_not_of("\r\n"), unparsed.size());
    error_code error;
    if (taken < unparsed.size()) taken += parser.put(boost::asio::buffer(unparsed) + taken, error);
    if (error && error != http::error::need_more) return error;
    unparsed.erase(0, taken);
    parsed += taken;
    // The parser's own limit starts anew with each piece, and does not cover the chunks' framing.
    const std::size_t received = parsed + (parser.is_done() ? 0 : unparsed.size());
    if (received - parser.get().body().size() > max_header_bytes) return http::error::header_limit;
  }
  return {};
}

Rejection rejection_for(error_code error, const Connection& connection) {
  if (error == http::error::header_limit) {
    return {431, "too_large", fmt::format("the header is over {} bytes", max_header_bytes)};
  }
  if (error == http::error::body_limit) {
    return {413, "too_large", fmt::format("the body is over {} bytes", max_body_bytes)};
  }
  if (connection.has_timed_out()) {
    return {408, "too_slow", "the request did not arrive in time; send it all at once"};
  }
  return bad_request("this is not a valid HTTP request: " + error.message());
}

}  // namespace

std::optional<Request> RequestReader::next() {
  const bool is_owed = std::exchange(is_first_, false);
  http::request_parser<http::string_body> parser;
  parser.header_limit(max_header_bytes);
  parser.body_limit(max_body_bytes);
  if (const error_code error = receive(*connection_, parser, unparsed_)) {
    const bool is_idle = !parser.got_some() && error == http::error::partial_message;
    if (is_idle && !(is_owed && connection_->has_timed_out())) return std::nullopt;
    throw rejection_for(error, *connection_);
  }
  auto& message = parser.get();
  // The parser takes it for a request with no body, and so with none of the body's parameters.
  if (message.count(http::field::transfer_encoding) != 0 && !parser.chunked()) {
    throw bad_request("the body's Transfer-Encoding is not chunked; send it with a Content-Length");
  }
  return Request{message.method_string(), parse_target(message.target()), std::move(message.body()),
                 message.version() > 10 && message.keep_alive()};
}

bool write_response(Connection& connection, const Response& response, bool keep_alive) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
  const bool is_written = connection.write(
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}{}\r\n{}",
                  response.status, reason, response.content_type, response.body.size(),
                  response.allow.empty() ? "" : fmt::format("Allow: {}\r\n", response.allow),
                  keep_alive ? "" : "Connection: close\r\n", response.body));
  return is_written && keep_alive;
}

Reply exchange(Connection& connection, std::string_view method, std::string_view path,
               const Parameters& parameters) {
  connection.write(fmt::format("{} {} HTTP/1.1\r\nHost: graft\r\nConnection: close\r\n\r\n", method,
                               target_text(path, parameters)));

  std::string unparsed;
  http::response_parser<http::string_body> parser;
  parser.body_limit(std::numeric_limits<std::uint32_t>::max());
  if (const error_code error = receive(connection, parser, unparsed)) {
    const std::string_view cause =
        error == http::error::partial_message
            ? "closed the connection before it had answered"
            : "does not speak HTTP; check that the socket is its control endpoint";
    throw detail::error(ErrorCode::no_answer, "the server {}",
                        connection.has_timed_out() ? "did not answer in time" : cause);
  }
  return {static_cast<int>(parser.get().result_int()), std::move(parser.get().body())};
}

}  // namespace graft::control
