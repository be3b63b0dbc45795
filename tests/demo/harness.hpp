// The example server as a child process, and a client that sends it exactly the bytes it is given.
#pragma once

#include <netinet/in.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "tests/support/program.hpp"

namespace shop::test {

using graft::test::checked;
namespace fs = std::filesystem;

/// One end of a stream socket, which it owns.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(checked(descriptor, "socket")) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(descriptor_); }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      bytes.remove_prefix(static_cast<std::size_t>(checked(count, "send")));
    }
  }

  std::string read(std::size_t count) {
    while (unread_.size() < count) require_more();
    std::string bytes = unread_.substr(0, count);
    unread_.erase(0, count);
    return bytes;
  }

  std::string read_through(std::string_view delimiter) {
    while (!unread_.contains(delimiter)) require_more();
    return read(unread_.find(delimiter) + delimiter.size());
  }

  /// Waits for more input, or for the other end to close.
  bool at_end() { return unread_.empty() && !read_more(); }

 protected:
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  bool read_more() {
    std::array<char, 4096> bytes{};
    const ssize_t count = checked(recv(descriptor_, bytes.data(), bytes.size(), 0), "recv");
    unread_.append(bytes.data(), static_cast<std::size_t>(count));
    return count != 0;
  }

  void require_more() {
    if (!read_more()) throw std::runtime_error{"the server closed early, after: " + unread_};
  }

  int descriptor_;
  std::string unread_;
};

struct Reply {
  int status = 0;
  std::string header;
  std::string body;
};

class Client : public Channel {
 public:
  explicit Client(std::uint16_t port) : Channel(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    checked(connect(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "connect");
  }

  Reply exchange(std::string_view request) {
    write(request);
    return read_reply();
  }

  Reply read_reply() {
    std::string header = read_through("\r\n\r\n");
    const auto number_after = [&](std::string_view text) {
      return std::stoi(header.substr(header.find(text) + text.size()));
    };
    return {number_after(" "), header,
            read(static_cast<std::size_t>(number_after("Content-Length: ")))};
  }
};

/// It runs in a scratch directory with copies of the plugins.
class ServerProcess {
 public:
  ServerProcess() : output_(spawn(directory_, pid_)) {
    const std::string greeting = output_.read_through("\n");
    port_ = static_cast<std::uint16_t>(std::stoi(greeting.substr(greeting.rfind(':') + 1)));
  }

  ~ServerProcess() {
    if (pid_ != 0) {
      kill(pid_, SIGKILL);
      waitpid(pid_, nullptr, 0);
    }
    fs::remove_all(directory_);
  }

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] const fs::path& directory() const { return directory_; }
  [[nodiscard]] fs::path socket() const { return directory_ / "graft.sock"; }

  /// Runs the graft command against it.
  [[nodiscard]] graft::test::Ended command(graft::test::Words arguments) const {
    arguments.insert(arguments.begin(), {SHOP_DIRECTORY "/graft", "--socket", socket()});
    return graft::test::Process{std::move(arguments), directory_}.wait();
  }

  std::string counts() {
    checked(kill(pid_, SIGUSR1), "kill");
    return output_.read_through("\n");
  }

  /// Returns the wait status, which is not 0 if a sanitizer reported anything.
  int stop(int signal) {
    if (pid_ == 0) throw std::logic_error{"the server has been stopped already"};
    checked(kill(pid_, signal), "kill");
    int status = 0;
    checked(waitpid(std::exchange(pid_, 0), &status, 0), "waitpid");
    return status;
  }

 private:
  /// Returns a socket to the child's standard output.
  static int spawn(const fs::path& directory, pid_t& pid) {
    for (const char* plugin : {"sale-10.so", "sale-25.so", "shipping.so", "accident.so"}) {
      fs::copy_file(fs::path{SHOP_DIRECTORY} / plugin, directory / plugin);
      fs::permissions(directory / plugin, fs::perms::owner_read);
    }
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    const Channel childs_end{ends[1]};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
    std::string program = SHOP_DIRECTORY "/shop-server";
    std::string socket = "graft.sock";
    std::string plugins = ".";
    const std::array<char*, 4> arguments{program.data(), socket.data(), plugins.data(), nullptr};
    const int error =
        posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error{error, std::generic_category(), program};
    return ends[0];
  }

  fs::path directory_ = graft::test::scratch_directory();
  pid_t pid_ = 0;
  Channel output_;
  std::uint16_t port_ = 0;
};

}  // namespace shop::test
