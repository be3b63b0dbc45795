// One thread accepts connections and deals them out to the workers. Each worker has an event loop
// of its own, and only that worker touches its connections, so there is no lock here.
#include "http_server.hpp"

#include <atomic>
#include <deque>
#include <optional>
#include <stdexcept>
#include <thread>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/basic_stream.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

namespace shop {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using beast::error_code;
using Executor = asio::io_context::executor_type;
using Stream = beast::basic_stream<tcp, Executor>;
using Socket = Stream::socket_type;
using Parser = http::request_parser<http::string_body>;

/// What all the workers share.
struct Service {
  HttpServer::Handler handler;
  HttpOptions options;
  std::atomic<std::uint64_t> requests{0};
  std::atomic<std::uint64_t> failures{0};
};

/// The answer to a request that could not be read, or nothing if the client left or timed out.
std::optional<Response> refusal_for(error_code error, const HttpOptions& options) {
  if (error == http::error::header_limit) {
    return text_response(431, fmt::format("the header is over {} bytes", options.max_header_bytes));
  }
  if (error == http::error::body_limit) {
    return text_response(413, fmt::format("the body is over {} bytes", options.max_body_bytes));
  }
  const error_code clean_end = http::error::end_of_stream;
  if (error == clean_end || error.category() != clean_end.category()) return std::nullopt;
  return text_response(400, "this is not a valid HTTP request: " + error.message());
}

/// Reads a request, writes its response, and starts over. Its pending operation keeps it alive.
class Connection : public std::enable_shared_from_this<Connection> {
  auto then(void (Connection::*step)(error_code, std::size_t)) {
    return beast::bind_front_handler(step, shared_from_this());
  }

 public:
  using Set = std::unordered_set<Connection*>;

  Connection(Socket socket, Service& service, Set& open)
      : stream_(std::move(socket)), service_(service), open_(open) {
    open_.insert(this);
  }
  ~Connection() { open_.erase(this); }

  void read() {
    parser_ = std::make_unique<Parser>();  // A parser reads one message only.
    parser_->header_limit(service_.options.max_header_bytes);
    parser_->body_limit(service_.options.max_body_bytes);
    stream_.expires_after(service_.options.timeout);
    http::async_read(stream_, buffer_, *parser_, then(&Connection::on_read));
  }

  /// Closes now, or after the response that is being written.
  void stop() {
    stopping_ = true;
    if (!writing_) stream_.close();
  }

 private:
  void on_read(error_code error, std::size_t /*bytes*/) {
    if (!error) {
      write(handle(), parser_->keep_alive());
    } else if (std::optional<Response> refusal = refusal_for(error, service_.options)) {
      write(std::move(*refusal), /*keep_alive=*/false);
    }
  }

  Response handle() {
    const auto& request = parser_->get();
    try {
      return service_.handler({request.method_string(), request.target(), request.body()});
    } catch (const std::exception& error) {
      fmt::print(stderr, "a request failed: {:?}\n", std::string_view{error.what()});
    } catch (...) {
      fmt::print(stderr, "a request failed with an exception of an unknown type\n");
    }
    return text_response(500, "the server failed; its log says why");
  }

  void write(Response response, bool keep_alive) {
    ++service_.requests;
    if (response.status / 100 != 2) ++service_.failures;

    const auto& request = parser_->get();
    response_ = {};
    response_.version(request.version());
    response_.result(response.status);
    response_.keep_alive(keep_alive);
    response_.set(http::field::content_type, response.content_type);
    if (response.allow != nullptr) response_.set(http::field::allow, response.allow);
    response_.content_length(response.body.size());
    if (request.method() != http::verb::head) response_.body() = std::move(response.body);

    writing_ = true;
    stream_.expires_after(service_.options.timeout);
    http::async_write(stream_, response_, then(&Connection::on_write));
  }

  void on_write(error_code error, std::size_t /*bytes*/) {
    writing_ = false;
    if (error || stopping_) return;
    if (response_.keep_alive()) {
      read();
      return;
    }
    // Closing with input unread would reset the connection, and the client could lose the response.
    stream_.socket().shutdown(tcp::socket::shutdown_send, error);
    buffer_.clear();
    discard_input(error, 0);
  }

  /// Goes on until the client closes, or until the response's deadline.
  void discard_input(error_code error, std::size_t /*bytes*/) {
    if (!error) stream_.async_read_some(buffer_.prepare(4096), then(&Connection::discard_input));
  }

  Stream stream_;
  Service& service_;
  Set& open_;
  beast::flat_buffer buffer_{service_.options.max_header_bytes + service_.options.max_body_bytes};
  std::unique_ptr<Parser> parser_;
  http::response<http::string_body> response_;
  bool writing_ = false;
  bool stopping_ = false;
};

/// An event loop on a thread of its own.
class Worker {
 public:
  explicit Worker(Service& service) : service_(service) {}

  /// The loop ends with its last connection, and the thread is joined.
  // NOLINTNEXTLINE(bugprone-exception-escape): with no memory to post, it could never be joined.
  ~Worker() {
    asio::post(executor(), [this] {
      for (Connection* connection : connections_) connection->stop();
    });
    keep_running_.reset();
  }

  [[nodiscard]] Executor executor() { return context_.get_executor(); }

  /// Takes over a socket that belongs to `executor()`. Any thread may call it.
  void serve(Socket socket) {
    asio::post(executor(), [this, socket = std::move(socket)]() mutable {
      std::make_shared<Connection>(std::move(socket), service_, connections_)->read();
    });
  }

 private:
  Service& service_;
  Connection::Set connections_;
  asio::io_context context_{1};
  asio::executor_work_guard<Executor> keep_running_{executor()};
  std::jthread thread_{[this] { context_.run(); }};
};

}  // namespace

class HttpServer::Listener {
 public:
  Listener(Handler handler, const HttpOptions& options) : service_{std::move(handler), options} {
    if (options.workers == 0) throw std::invalid_argument{"a server needs at least one worker"};
    while (workers_.size() < options.workers) workers_.emplace_back(service_);
    acceptor_.set_option(tcp::no_delay{true});  // Accepted sockets inherit it.
    accept();
    thread_ = std::jthread{[this] { context_.run(); }};
  }

  ~Listener() { context_.stop(); }

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] HttpCounts counts() const { return {service_.requests, service_.failures}; }

 private:
  void accept() {
    Worker& worker = workers_[turn_++ % workers_.size()];
    acceptor_.async_accept(worker.executor(), [this, &worker](error_code error, Socket socket) {
      if (error) {
        pause_after(error);
        return;
      }
      worker.serve(std::move(socket));
      accept();
    });
  }

  /// The usual cause is a lack of file descriptors, and trying again at once would only spin.
  void pause_after(error_code error) {
    fmt::print(stderr, "cannot accept a connection: {}\n", error.message());
    pause_.expires_after(std::chrono::milliseconds{250});
    pause_.async_wait([this](error_code) { accept(); });
  }

  // Destroyed from the bottom up: accepting has ended before the workers are told to stop.
  Service service_;
  std::deque<Worker> workers_;
  std::size_t turn_ = 0;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_, {asio::ip::address_v4::loopback(), 0}};
  std::uint16_t port_ = acceptor_.local_endpoint().port();
  asio::steady_timer pause_{context_};
  std::jthread thread_;
};

Response text_response(unsigned status, std::string_view line) {
  return {status, "text/plain; charset=utf-8", fmt::format("{}\n", line)};
}

HttpServer::HttpServer(Handler handler, const HttpOptions& options)
    : listener_(std::make_unique<Listener>(std::move(handler), options)) {}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return listener_->port(); }

HttpCounts HttpServer::counts() const { return listener_->counts(); }

}  // namespace shop
