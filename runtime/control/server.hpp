// The endpoint's threads: who may connect, and for how long.
#pragma once

#include <filesystem>
#include <memory>

#include <graft/control.hpp>

namespace graft::control {

class Patcher;

class Server {
 public:
  /// Throws `socket_failed`.
  Server(const std::filesystem::path& socket, const Limits& limits, Patcher& patcher);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  class Threads;

 private:
  std::unique_ptr<Threads> threads_;
};

}  // namespace graft::control
