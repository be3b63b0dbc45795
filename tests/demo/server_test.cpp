// The example server from outside: the real process, real plugins and real connections.
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <set>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <graft/control/client.hpp>

#include "examples/shop/http_server.hpp"
#include "harness.hpp"

namespace shop::test {
namespace {

using graft::test::ends;
using testing::HasSubstr;
using testing::StartsWith;

std::string post(std::string_view body, std::string_view target = "/quote") {
  return fmt::format("POST {} HTTP/1.1\r\nHost: shop\r\nContent-Length: {}\r\n\r\n{}", target,
                     body.size(), body);
}

std::string cart_request() { return post(R"({"tea": 2, "mug": 1})"); }

std::string cart_answer(long total, std::string_view further_lines = "") {
  return fmt::format(R"({{"total":{},"receipt":[["2 tea",1800],["1 mug",1200]{}]}})"
                     "\n",
                     total, further_lines);
}

class ShopServer : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(server.stop(SIGTERM), 0); }

  ServerProcess server;
};

/// Clients that repeat one request on connections of their own.
class Load {
 public:
  Load(std::uint16_t port, int clients) {
    while (std::ssize(clients_) < clients) {
      clients_.push_back(std::async(std::launch::async, [this, port] { run(port); }));
    }
  }
  ~Load() { stopping_ = true; }

  /// Waits for a client to get this answer, from now on.
  void await(const std::string& answer) {
    std::unique_lock lock{mutex_};
    latest_.clear();
    if (!arrived_.wait_for(lock, std::chrono::seconds{30},
                           [&] { return latest_.contains(answer); })) {
      throw std::runtime_error{"no client got " + answer};
    }
  }

  /// Returns every answer that was seen. Throws if a client failed.
  std::set<std::string> finish() {
    stopping_ = true;
    for (std::future<void>& client : clients_) client.get();
    return all_;
  }

  [[nodiscard]] std::size_t requests() const { return requests_; }

 private:
  void run(std::uint16_t port) {
    Client client{port};
    while (!stopping_) {
      const Reply reply = client.exchange(cart_request());
      ++requests_;
      const std::scoped_lock lock{mutex_};
      all_.insert(reply.body);
      if (latest_.insert(reply.body).second) arrived_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::set<std::string> all_;
  std::set<std::string> latest_;
  std::atomic<std::size_t> requests_{0};
  std::atomic<bool> stopping_{false};
  std::vector<std::future<void>> clients_;
};

TEST_F(ShopServer, GivesOnlyWholeVersionsWhilePluginsComeAndGo) {
  struct Step {
    std::string verb;
    std::string subject;
    bool is_refused;
    std::string answer;
  };
  const std::vector<Step> steps{
      {"apply", "sale-10.so", false, cart_answer(2700, R"(,["10% off",-300])")},
      {"apply", "shipping.so", false, cart_answer(3200, R"(,["10% off",-300],["shipping",500])")},
      {"replace", "sale-25.so", false, cart_answer(2750, R"(,["25% off",-750],["shipping",500])")},
      {"remove", "sale", false, cart_answer(3500, R"(,["shipping",500])")},
      {"apply", "accident.so", true, cart_answer(3500, R"(,["shipping",500])")},
      {"remove", "shipping", false, cart_answer(3000)}};
  const auto request = [&](const Step& step) {
    using Parameters = graft::control::Parameters;
    const Parameters subject = step.verb == "remove"
                                   ? Parameters{{"name", step.subject}}
                                   : Parameters{{"file", server.directory() / step.subject}};
    return graft::control::request(server.socket(), "POST", "/" + step.verb, subject,
                                   std::chrono::minutes{1});
  };
  constexpr std::size_t cycles = 25;
  std::set<std::string> versions;
  Client observer{server.port()};
  Load load{server.port(), 6};

  for (std::size_t turn = 0; turn < cycles * steps.size(); ++turn) {
    const Step& step = steps[turn % steps.size()];
    // Under a sanitizer the command is slow to start, so later cycles ask the endpoint directly.
    if (turn < steps.size()) {
      ASSERT_TRUE(ends(server.command({step.verb, step.subject}), step.is_refused ? 1 : 0));
    } else {
      ASSERT_EQ(request(step).status, step.is_refused ? 409 : 200);
    }
    ASSERT_EQ(observer.exchange(cart_request()).body, step.answer) << "after " << step.subject;
    load.await(step.answer);
    versions.insert(step.answer);
  }

  EXPECT_EQ(load.finish(), versions);
  EXPECT_EQ(server.counts(), fmt::format("requests={} failures=0 mixed=0\n",
                                         load.requests() + (cycles * steps.size())));
  EXPECT_TRUE(ends(server.command({"metrics"}), 0,
                   {fmt::format("\ngraft_commits_total {}\n", 1 + (cycles * 5)),
                    fmt::format("\ngraft_refused_commits_total {}\n", cycles)}));
}

TEST_F(ShopServer, ExplainsABadCartAndKeepsTheConnection) {
  const std::string deep = std::string(8000, '[') + std::string(8000, ']');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "JSON object"},
      {"{}", "JSON object"},
      {"[1]", "JSON object"},
      {R"({"tea": 1)", "JSON object"},
      {R"({"tea": 1e999})", "JSON object"},
      {"{\"\xff\": 1}", "JSON object"},
      {R"({"te\na": 1})", R"(no "te\na"; it has tea, mug)"},
      {R"({"tea": 0})", "from 1 to 1000"},
      {R"({"tea": -1})", "from 1 to 1000"},
      {R"({"tea": 1001})", "from 1 to 1000"},
      {R"({"tea": 18446744073709551615})", "from 1 to 1000"},
      {R"({"tea": 1.5})", "from 1 to 1000"},
      {R"({"tea": "1"})", "from 1 to 1000"},
      {R"({"tea": {"mug": {"tea": [1]}}})", "from 1 to 1000"},
      {R"({"tea": )" + deep + R"(, "mug": 1})", "from 1 to 1000"}};
  Client client{server.port()};
  for (const auto& [body, message] : cases) {
    const Reply reply = client.exchange(post(body));
    EXPECT_EQ(reply.status, 400) << body.substr(0, 40);
    EXPECT_THAT(reply.body, HasSubstr(message)) << body.substr(0, 40);
  }
  EXPECT_THAT(client.exchange(post(R"({"kettle": 1000})")).body, HasSubstr(R"("total":4500000,)"));
  EXPECT_THAT(server.counts(), HasSubstr(fmt::format(" failures={} ", cases.size())));
}

TEST_F(ShopServer, TakesOnlyAPostToQuote) {
  Client client{server.port()};
  EXPECT_EQ(client.exchange(post("sale-10.so", "/apply")).status, 404);
  const Reply get = client.exchange("GET /quote HTTP/1.1\r\n\r\n");
  EXPECT_EQ(get.status, 405);
  EXPECT_THAT(get.header, HasSubstr("Allow: POST"));

  client.write("HEAD /quote HTTP/1.1\r\n\r\n" + cart_request());
  EXPECT_THAT(client.read_through("\r\n\r\n"), StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(client.read_reply().header, StartsWith("HTTP/1.1 200"));
}

TEST_F(ShopServer, AnswersARequestThatItCannotReadAndCloses) {
  const std::string large(1 << 20, 'x');
  const std::vector<std::pair<std::string, int>> cases{
      {"hello\r\n\r\n", 400},
      {"POST /quote HTTP/1.1\r\nContent-Length: many\r\n\r\n", 400},
      {post(large), 413},
      {"POST /quote HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n100000\r\n" + large, 413},
      {"POST /quote HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + large, 400},
      {"POST /quote HTTP/1.1\r\nCookie: " + large + "\r\n\r\n", 431}};
  for (const auto& [request, status] : cases) {
    Client client{server.port()};
    EXPECT_EQ(client.exchange(request).status, status) << request.substr(0, 60);
    EXPECT_TRUE(client.at_end());
  }
}

TEST(ShopServerExit, IsCleanWithAConnectionOpenAndAPluginApplied) {
  for (const int signal : {SIGTERM, SIGINT}) {
    ServerProcess server;
    ASSERT_TRUE(ends(server.command({"apply", "sale-10.so"}), 0));
    Client client{server.port()};
    ASSERT_EQ(client.exchange(cart_request()).status, 200);

    EXPECT_EQ(server.stop(signal), 0) << "signal " << signal;
    EXPECT_FALSE(fs::exists(server.socket()));
    EXPECT_TRUE(client.at_end());
  }
}

TEST(HttpServer, DropsAClientThatStaysSilent) {
  const HttpServer server{[](const Request&) { return text_response(200, "hello"); },
                          {.timeout = std::chrono::milliseconds{20}}};
  EXPECT_TRUE(Client{server.port()}.at_end());
  EXPECT_EQ(server.counts().requests, 0U);
}

TEST(HttpServer, TurnsAnExceptionIntoACountedFailure) {
  const HttpServer server{[](const Request&) -> Response { throw std::runtime_error{"expected"}; }};
  Client client{server.port()};
  EXPECT_EQ(client.exchange(cart_request()).status, 500);
  EXPECT_EQ(client.exchange(cart_request()).status, 500);
  EXPECT_EQ(server.counts().failures, 2U);
}

}  // namespace
}  // namespace shop::test
