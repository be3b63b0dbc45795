// A small multithreaded HTTP/1.1 server on the loopback interface. It knows nothing of graft.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace shop {

/// Valid until the handler returns.
struct Request {
  std::string_view method;
  std::string_view target;
  std::string_view body;
};

struct Response {
  unsigned status = 200;
  std::string_view content_type;
  std::string body;
  const char* allow = nullptr;  ///< For a 405: the methods that the target does take.
};

Response text_response(unsigned status, std::string_view line);

struct HttpOptions {
  unsigned workers = 4;
  std::uint32_t max_header_bytes = 8192;
  std::uint32_t max_body_bytes = 16384;

  /// How long a client may take over sending a whole request, and over reading a response.
  std::chrono::milliseconds timeout = std::chrono::seconds{30};
};

struct HttpCounts {
  std::uint64_t requests = 0;
  std::uint64_t failures = 0;  ///< Those that were answered with anything but a 2xx status.
};

class HttpServer {
 public:
  /// Runs on all the workers at once. An exception becomes a 500, and a line on standard error.
  using Handler = std::function<Response(const Request&)>;

  /// Starts serving on a free port of 127.0.0.1.
  explicit HttpServer(Handler handler, const HttpOptions& options = {});

  /// Stops accepting, finishes the responses that are being written, and joins the threads.
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] HttpCounts counts() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace shop
