// The endpoint as an HTTP server, with clients good and bad.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/socket.h>

#include <list>

#include "tests/control/fixture.hpp"

namespace graft::test {
namespace {

class Http : public ControlTest {
 protected:
  [[nodiscard]] std::string exchange(std::string_view request) const {
    const RawClient client{socket};
    client.send(request);
    client.finish_sending();
    return client.read_all();
  }

  static std::string posting(std::string_view target, std::string_view body) {
    return fmt::format("POST {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", target, body.size(),
                       body);
  }

  /// Enough for an answer that no socket's buffer holds.
  void define_many_classes() {
    Patch patch{"many"};
    for (int index = 0; index < 500; ++index) patch.define(fmt::format("{:x>4000}", index));
    runtime.apply(std::move(patch));
  }
};

TEST_F(Http, CurlWorks) {
  const auto curl = [&](const std::string& path, Words more = {}) {
    more.insert(more.begin(), {"curl", "--disable", "--silent", "--fail", "--unix-socket", socket,
                               "http://localhost" + path});
    return Process{more, root}.wait().out;
  };
  const std::string file = root / put("sale.so", "sale");
  const std::string body = fmt::format(
      R"({{"file": "{}", "if_version": {}, "dry_run": false, "wait": 60}})", file, version());
  EXPECT_EQ(jq("[.outcome, .wait.drained]", curl("/apply", {"--json", body})),
            R"(["committed",true])");
  EXPECT_EQ(jq("[.methods[].patch]", curl("/why?class=C%61rt&selector=trail")),
            R"(["sale","shop"])");
  EXPECT_THAT(curl("/metrics", {"--include"}),
              AllOf(HasSubstr("text/plain; version=0.0.4"), HasSubstr("\ngraft_patches 2\n")));
  EXPECT_EQ(jq(".outcome", curl("/remove?name=sale", {"-X", "POST"})), "committed");
}

TEST_F(Http, MalformedAndOversizedRequestsAreRefusedAndChangeNothing) {
  runtime.apply(load(root / put("own.so", "own")));
  const std::string large(1 << 20, 'x');
  const std::string chunked =
      "POST /remove?name=own HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  const auto repeated = [](int times, const std::string& piece) {
    return fmt::to_string(fmt::join(Words(static_cast<std::size_t>(times), piece), ""));
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"hello\r\n\r\n", "400.*not a valid HTTP"},
      {std::string{"\x16\x03\x01\0\xff\r\n\r\n", 9}, "400.*not a valid HTTP"},
      {"POST /remove?name=own HTTP/1.1\r\nContent-Length: many\r\n\r\n", "400"},
      {"POST /remove?name=own HTTP/1.1\r\nContent-Length: 9\r\n\r\n{}", "400"},
      {"POST /remove?name=own HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", "413"},
      {posting("/remove?name=own", large), "413.*over 32768 bytes"},
      {chunked + "100000\r\n" + large, "413"},
      {chunked + "1;" + large, "431"},
      {"GET /stats HTTP/1.1\r\nCookie: " + large + "\r\n\r\n", "431.*over 32768 bytes"},
      {"GET /" + large, "431"},
      {repeated(20000, "\r\n"), "431"},
      {"POST /remove HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 99999\r\n\r\n", "413"},
      {"GET http://localhost?x=/stats HTTP/1.1\r\n\r\n", R"(404.*no path \\"/\\")"},
      {"POST /remove?name=own HTTP/1.1\r\n" + repeated(2500, "Cookie: 123456\r\n") + "\r\n", "431"},
      {chunked + repeated(50, "1;" + large.substr(0, 1000) + "\r\n \r\n") + "2\r\n{}\r\n0\r\n\r\n",
       "431"},
      {"POST /remove?name=own HTTP/1.1\r\nTransfer-Encoding: identity\r\n\r\n{\"dry_run\": true}",
       "400.*not chunked"},
      {"GET /\xff HTTP/1.1\r\n\r\n", "404.*/patches"},
      {"GET /remove?name=own HTTP/1.1\r\n\r\n", "405.*Allow: POST"},
      {"GET /why?class=%zz HTTP/1.1\r\n\r\n", "400.*%25"},
      {"GET /why?class=% HTTP/1.1\r\n\r\n", "400.*%25"},
      {posting("/remove", ""), "400.*name is missing"},
      {posting("/remove", R"({"name": ""})"), "400.*needs a name"},
      {posting("/remove", R"({"name": "own")"), "400.*JSON object"},
      {posting("/remove", std::string{R"({"name": "own"})"} + '\0' + "more"), "400.*JSON object"},
      {posting("/remove", "{\"name\": \"\xff\"}"), "400.*JSON object"},
      {posting("/remove", R"({"name": )" + std::string(16000, '[') + std::string(16000, ']') + "}"),
       "400.*must be a string"},
      {posting("/remove?name=own", R"({"name": "own"})"), "400.*twice"},
      {posting("/remove", R"({"name": "own", "dry-run": true})"), "400.*takes name, dry_run"},
      {posting("/remove", R"({"name": "own", "dry_run": true, "dry_run": false})"), "400.*twice"},
      {posting("/remove?name=own&dry_run", ""), "400.*true or false"},
      {posting("/remove", R"({"name": "own", "if_version": null})"), "400"},
      {posting("/remove", R"({"name": "own", "if_version": -1})"), "400"},
      {posting("/remove", R"({"name": "own", "if_version": 1e999})"), "400"},
      {posting("/remove?name=own&if_version=18446744073709551616", ""), "400"},
      {posting("/remove?name=own&wait=nan", ""), "400"},
      {posting("/remove?name=own&wait=3601", ""), "400.*3600"}};
  for (const auto& [request, answer] : cases) {
    EXPECT_THAT(exchange(request), ContainsRegex("^HTTP/1.1 " + answer)) << request.substr(0, 80);
  }
  EXPECT_EQ(ask(), "own shop");
  EXPECT_THAT(exchange(chunked + "2\r\n{}\r\n0\r\n\r\n"), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, RequestThatIsCutOffAnywhereChangesNothing) {
  runtime.apply(load(root / put("own.so", "own")));
  const std::string request = posting("/remove", R"({"name": "own"})");
  for (std::size_t length = 0; length < request.size(); ++length) {
    RawClient{socket}.send(request.substr(0, length));
    EXPECT_THAT(exchange(request.substr(0, length)), Not(HasSubstr(" 200 ")));
  }
  EXPECT_EQ(ask(), "own shop");

  const RawClient dribbler{socket};
  for (const char byte : request) dribbler.send({&byte, 1});
  dribbler.finish_sending();
  EXPECT_THAT(dribbler.read_all(), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, ConnectionServesRequestsUntilOneFailsOrAsksToClose) {
  const auto statuses = [&](const std::string& requests) {
    const RawClient client{socket};
    client.send(requests);
    const std::string all = client.read_all();
    Words found;
    for (std::size_t at = 0; (at = all.find("HTTP/1.1 ", at)) != std::string::npos; ++at) {
      found.push_back(all.substr(at + 9, 3));
    }
    EXPECT_GT(all.find("Connection: close"), all.rfind("HTTP/1.1 "));
    return found;
  };
  runtime.apply(load(root / put("own.so", "own")));
  const std::string ask_stats = "GET /stats HTTP/1.1\r\n\r\n";
  const std::string remove = posting("/remove", R"({"name": "own"})");
  EXPECT_EQ(statuses(ask_stats + "GET /stats HTTP/1.1\r\nConnection: close\r\n\r\n" + remove),
            (Words{"200", "200"}));
  EXPECT_EQ(statuses("GET /stats HTTP/1.0\r\n\r\n" + remove), Words{"200"});
  EXPECT_EQ(statuses(posting("/remove?name=ghost", "") + remove), Words{"409"});
  EXPECT_EQ(ask(), "own shop");
  EXPECT_EQ(statuses(remove + ask_stats + remove + ask_stats), (Words{"200", "200", "409"}));
}

TEST_F(Http, TargetMayBeInAbsoluteForm) {
  for (const char* prefix : {"http://localhost", "HTTP://localhost:80", "https://[::1]:443"}) {
    EXPECT_THAT(
        exchange(fmt::format("GET {}/why?class=Cart&selector=trail HTTP/1.1\r\n\r\n", prefix)),
        AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("-[Cart trail]")));
  }
}

TEST_F(Http, EmptyLinesBeforeARequestAreIgnored) {
  const std::string request = "GET /stats HTTP/1.1\r\n\r\n";
  const std::string responses = exchange("\r\n" + request + "\n\r\n" + request + "\r\n");
  EXPECT_THAT(responses,
              AllOf(ContainsRegex("^HTTP/1.1 200.*HTTP/1.1 200"), Not(HasSubstr("HTTP/1.1 4"))));
  EXPECT_EQ(exchange("\r\n"), "");
}

TEST_F(Http, ClientThatExpectsContinueGetsItOnceBeforeSendingTheBody) {
  const std::string expected = "HTTP/1.1 100 Continue\r\n\r\n";
  for (const auto& [framing, body] : {std::pair{"Content-Length: 2", "{}"},
                                      {"Transfer-Encoding: chunked", "2\r\n{}\r\n0\r\n\r\n"}}) {
    const RawClient client{socket};
    client.send(fmt::format("GET /stats HTTP/1.1\r\nExpect: 100-Continue\r\n{}\r\n\r\n", framing));
    std::string received(expected.size(), '\0');
    ASSERT_GT(recv(client.descriptor(), received.data(), received.size(), MSG_WAITALL), 0);
    EXPECT_EQ(received, expected);
    for (const char byte : std::string_view{body}) client.send({&byte, 1});
    client.finish_sending();
    EXPECT_THAT(client.read_all(), StartsWith("HTTP/1.1 200"));
  }
  EXPECT_THAT(exchange("GET /stats HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"),
              StartsWith("HTTP/1.1 400"));
}

TEST_F(Http, IdleConnectionIsClosedWithoutASecondAnswer) {
  restart({.client_time = std::chrono::milliseconds{50}});
  const RawClient client{socket};
  client.send("GET /stats HTTP/1.1\r\n\r\n");
  const std::string all = client.read_all();
  EXPECT_EQ(all.rfind("HTTP/1.1 "), 0U) << all;
}

TEST_F(Http, SlowClientIsRefusedHoweverSteadilyItSends) {
  restart({.client_time = std::chrono::milliseconds{50}});
  EXPECT_THAT(RawClient{socket}.read_all(), StartsWith("HTTP/1.1 408"));

  const RawClient steady{socket};
  steady.send("GET /stats HTTP/1.1\r\nCookie: ");
  for (pollfd answer{steady.descriptor(), POLLIN, 0}; poll(&answer, 1, 5) == 0;) steady.send("x");
  EXPECT_THAT(steady.read_all(), StartsWith("HTTP/1.1 408"));
}

TEST_F(Http, ClientThatDoesNotReadIsDropped) {
  define_many_classes();
  restart({.client_time = std::chrono::milliseconds{200}});
  const RawClient deaf{socket};
  deaf.send("GET /classes HTTP/1.1\r\n\r\n");
  pollfd hang_up{deaf.descriptor(), 0, 0};
  ASSERT_EQ(poll(&hang_up, 1, 60'000), 1);
  EXPECT_THAT(deaf.read_all(), Not(HasSubstr("\"version\"")));
}

TEST_F(Http, ClientsThatHangOrVanishHoldUpNeitherOperatorsNorFrees) {
  define_many_classes();
  const RawClient silent{socket};
  const RawClient deaf{socket};
  deaf.send("GET /classes HTTP/1.1\r\n\r\n");
  // Making a graph does hold frees back, and one of all these classes is slow under a sanitizer.
  RawClient{socket}.send("GET /graph?around=Cart HTTP/1.1\r\n\r\n");
  must({"apply", put("sale.so", "sale")});
  must({"remove", "sale", "--wait"});
  endpoint.reset();
  EXPECT_THAT(silent.read_all(), Not(HasSubstr(" 200 ")));
}

TEST_F(Http, ConnectionsPastTheLimitAreRefusedAtOnce) {
  std::list<RawClient> idle;
  while (idle.size() < control::Limits{}.connections) idle.emplace_back(socket);
  EXPECT_THAT(RawClient{socket}.read_all(), ContainsRegex("^HTTP/1.1 503.*64 clients"));
  idle.front().finish_sending();
  EXPECT_EQ(idle.front().read_all(), "");
  must({"list"});
}

}  // namespace
}  // namespace graft::test
