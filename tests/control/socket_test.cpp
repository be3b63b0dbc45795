// The socket's file, who may use it, and the endpoint in its process: idle, forked and exiting.
#include <fmt/format.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "runtime/plugins/loader_lock.hpp"
#include "tests/control/fixture.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

using Socket = ControlTest;

Words names_in(const fs::path& directory) {
  Words names;
  for (const fs::path& file : fs::directory_iterator{directory}) names.push_back(file.filename());
  std::ranges::sort(names);
  return names;
}

/// The status files of the endpoint's threads.
Words control_threads() {
  Words all;
  for (const fs::path& thread : fs::directory_iterator{"/proc/self/task"}) {
    std::string status = contents_of(thread / "status");
    if (status.starts_with("Name:\tgraft-control")) all.push_back(std::move(status));
  }
  return all;
}

TEST_F(Socket, IsTheOwnersFromItsFirstMomentWhateverTheUmask) {
  endpoint.reset();
  const detail::Descriptor changes{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  ASSERT_GE(inotify_add_watch(changes.number(), root.c_str(), IN_ATTRIB), 0);
  const mode_t mask = umask(0);
  restart();
  umask(mask);

  EXPECT_EQ(fs::status(socket).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  std::array<char, 4096> events{};
  EXPECT_EQ(read(changes.number(), events.data(), events.size()), -1) << "a mode was changed";
  EXPECT_EQ(names_in(root), (Words{"graft.sock", "plugins"}));
}

TEST_F(Socket, RefusesAnotherUserByItsModeAndThenByCredentials) {
  if (geteuid() != 0) GTEST_SKIP() << "it needs root";
  fs::permissions(root, fs::perms::others_exec, fs::perm_options::add);
  const auto as_nobody = [&] {
    return Process({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "curl",
                    "--disable", "--silent", "--unix-socket", socket, "-X", "POST",
                    "http://localhost/remove?name=shop"},
                   root)
        .wait();
  };
  EXPECT_EQ(as_nobody().status, 7);  // It could not connect.
  EXPECT_EQ(log(), "");
  fs::permissions(socket, fs::perms::all);
  as_nobody();
  EXPECT_THAT(log(), ContainsRegex("^uid 65534 pid [0-9]+: refused: only uid 0 may connect"));
  EXPECT_EQ(ask(), "shop");
}

TEST_F(Socket, LiveOneIsNotStolenAndAStaleOneIsTakenOver) {
  EXPECT_ERROR(control::Endpoint(runtime, socket, {}), socket_failed, "listening there already");
  must({"list"});

  endpoint.reset();
  EXPECT_TRUE(ends(graft({"list"}), 3, {"No such file", "server is running"}));
  {
    const detail::Descriptor foreign = bound_socket(socket);
    listen(foreign.number(), 0);
    for (int attempt = 0; attempt < 3; ++attempt) {  // Its backlog fills up.
      EXPECT_ERROR(restart(), socket_failed, "listening there already");
    }
  }
  EXPECT_TRUE(ends(graft({"list"}), 3, {"Connection refused"}));
  restart();
  must({"list"});
}

TEST_F(Socket, OfServersThatFindOneStaleSocketTogetherOnlyOneStarts) {
  endpoint.reset();
  for (int round = 0; round < 30; ++round) {
    bound_socket(socket);
    std::array<std::optional<control::Endpoint>, 4> rivals;
    on_threads(4, [&](int index) {
      try {
        rivals.at(static_cast<std::size_t>(index)).emplace(runtime, socket, control::Directories{});
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::socket_failed);
      }
    });
    ASSERT_EQ(std::ranges::count_if(rivals, [](auto& rival) { return rival.has_value(); }), 1);
  }
}

TEST_F(Socket, OtherFilesAreNeverDeleted) {
  fs::remove(socket);
  write_file(socket, "precious");
  EXPECT_ERROR(restart(), socket_failed, "not a socket");
  EXPECT_EQ(contents_of(socket), "precious");
  EXPECT_ERROR(control::Endpoint(runtime, root / "none/x", {}), socket_failed, "its directory");
  EXPECT_ERROR(control::Endpoint(runtime, "", {}), socket_failed, "name of a file");
  EXPECT_ERROR(control::Endpoint(runtime, root / "x", {}, {.connections = 0}), invalid_argument);
  EXPECT_EQ(names_in(root), (Words{"graft.sock", "plugins"}));
}

TEST_F(Socket, KernelListsItUnderItsRealName) {
  EXPECT_THAT(contents_of("/proc/net/unix"), HasSubstr(" " + socket.native() + "\n"));

  const fs::path long_path = root / std::string(200, 'd') / "long-path.sock";
  fs::create_directory(long_path.parent_path());
  const control::Endpoint second_endpoint{runtime, long_path, {}, patient()};
  EXPECT_THAT(contents_of("/proc/net/unix"), HasSubstr("/long-path.sock\n"));
  must({"--socket", long_path, "list"});
}

TEST_F(Socket, PathMayBeLongerThanAnAddress) {
  const fs::path path = root / std::string(200, 'd') / std::string(255, 's');
  fs::create_directory(path.parent_path());
  {
    const control::Endpoint far{runtime, path, {}, patient()};
    EXPECT_TRUE(ends(graft({"--socket", path, "list"}), 0, {"shop"}));
    EXPECT_ERROR(control::Endpoint(runtime, path, {}), socket_failed, "listening there already");
  }
  EXPECT_TRUE(fs::is_empty(path.parent_path()));
}

TEST_F(Socket, RelativePathsOfTheHostsSurviveAChangeOfDirectory) {
  const fs::path before = fs::current_path();
  fs::current_path(root);
  endpoint.emplace(runtime, "graft.sock", control::Directories{"plugins"}, patient());
  fs::current_path(before);
  must({"apply", put("sale.so", "sale")});
  endpoint.reset();
  EXPECT_FALSE(fs::exists(socket));
}

TEST_F(Socket, IdleEndpointHasOneThreadWhichNeverWakesAndTakesNoSignal) {
  must({"apply", put("sale.so", "sale"), "--wait"});
  const auto line = [](const std::string& status, const char* name) {
    const std::size_t start = status.find(name);
    return status.substr(start, status.find('\n', start) - start);
  };
  const auto activity = [&] {
    const Words threads = control_threads();
    if (threads.size() != 1 || line(threads[0], "State:") != "State:\tS (sleeping)") {
      return std::string{};
    }
    return line(threads[0], "voluntary_ctxt_switches");
  };
  // A thread that polled at all often would never get through this without a switch.
  EXPECT_TRUE(eventually([&] {
    const std::string before = activity();
    std::this_thread::sleep_for(std::chrono::milliseconds{1100});
    return !before.empty() && activity() == before;
  }));
  const auto blocked = std::stoull(line(control_threads().at(0), "SigBlk:").substr(8), nullptr, 16);
  EXPECT_NE(blocked & (1ULL << (SIGTERM - 1)), 0U);
  EXPECT_EQ(blocked & (1ULL << (SIGSEGV - 1)), 0U);
}

TEST_F(Socket, ForkedChildCanCommitAndDestroyItsCopyAndLeavesTheParentServing) {
  must({"apply", put("sale.so", "sale")});
  const RawClient connected{socket};
  in_forked_child([&] {
    runtime.remove("sale");
    EXPECT_EQ(ask(), "shop");
    endpoint.reset();
  });
  connected.send("GET /patches HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(connected.read_all(), HasSubstr("\"sale\""));
  must({"remove", "sale"});
}

TEST_F(Socket, ForkedChildCanStartAnEndpointOfItsOwn) {
#ifdef GRAFT_THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer allows no new thread in a forked child";
#endif
  in_forked_child([&] {
    const control::Endpoint own{runtime, root / "child.sock", {plugins}, patient()};
    must({"--socket", "child.sock", "apply", put("sale.so", "sale")});
    EXPECT_EQ(ask(), "sale shop");
    must({"--socket", "child.sock", "remove", "sale", "--wait"});
  });
  EXPECT_EQ(query({"history"}, ".commits | length"), "1");
}

TEST_F(Socket, ForkedChildKeepsNeitherTheSocketNorAConnectionAlive) {
  const RawClient connected{socket};
  must({"list"});  // So the earlier connection has been accepted.
  const pid_t child = fork();
  if (child == 0) {
    alarm(100);
    pause();
    _exit(0);
  }
  fs::create_hard_link(socket, root / "left.sock");  // As a crash would leave it.
  endpoint.reset();
  EXPECT_EQ(connected.read_all(), "");
  EXPECT_TRUE(eventually(
      [&] { return graft({"--socket", "left.sock", "--timeout", "1", "list"}).status == 3; }));
  EXPECT_EQ(waitpid(child, nullptr, WNOHANG), 0);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST_F(Socket, ForkThatWaitsForAStaticInitialiserHoldsUpNoClient) {
  static Event forking;
  ASSERT_EQ(pthread_atfork([] { forking.set(); }, nullptr, nullptr), 0);
  PausedThread initialiser = thread_inside<detail::LoaderLock>();
  const std::jthread forker{[] {
    const pid_t child = fork();
    if (child == 0) raise(SIGKILL);
    waitpid(child, nullptr, 0);
  }};
  forking.wait();
  must({"list", "--timeout", "20"});
  initialiser.finish();
}

TEST(SocketAtExit, IsRemovedAndTheThreadsHaveEndedBeforeStaticDestructorsRun) {
  struct Witness {
    Witness() { fs::create_directory(directory); }
    ~Witness() {
      fmt::print(stderr, "{} files", names_in(directory).size());
      fs::remove_all(directory);
    }
    fs::path directory = fs::temp_directory_path() / fmt::format("graft-exit-{}", getpid());
  };
  in_fresh_process(
      [] {
        static const Witness witness;
        const fs::path socket = witness.directory / "graft.sock";
        Host host;
        const control::Endpoint endpoint{host.runtime, socket, {}};
        const RawClient silent{socket};
        static_cast<void>(control::request(socket, "GET", "/stats", {}, std::chrono::seconds{60}));
        std::exit(0);  // NOLINT(concurrency-mt-unsafe): it is under test.
      },
      "^0 files$");
}

TEST(SocketAtExit, RuntimeThatGoesBeforeItsEndpointStopsWithAMessage) {
  expect_abort(
      [] {
        auto runtime = std::make_unique<Runtime>();
        const fs::path socket = fs::temp_directory_path() / fmt::format("graft-{}.sock", getpid());
        const control::Endpoint endpoint{*runtime, socket, {}};
        fs::remove(socket);
        runtime.reset();
      },
      "destroyed before its control endpoint");
}

}  // namespace
}  // namespace graft::test
