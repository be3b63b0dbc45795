// Unix sockets: the endpoint's file, and connecting to one.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "runtime/control/parent_only.hpp"

namespace graft::control {

/// A listening socket that does not block, and its file, which has mode 0600 from its first moment.
class SocketFile {
 public:
  /// Takes the place of a socket that nothing listens on. Throws `socket_failed`.
  explicit SocketFile(const std::filesystem::path& path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile() { remove(); }

  /// Stops listening, and deletes the file unless another has taken its place.
  void remove() noexcept;

  [[nodiscard]] int listener() const noexcept { return listener_.number(); }

 private:
  void remove_stale_socket() const;
  void bind_and_listen(const std::string& temporary_name);
  [[noreturn]] void fail(std::string_view cause) const;

  std::filesystem::path path_;
  std::string name_;
  Descriptor directory_;  // So that a `chdir` changes nothing.
  ParentOnly listener_;
  ino_t inode_ = 0;
};

Descriptor connect_to(const std::string& path, std::chrono::milliseconds timeout,
                      std::error_code& failure);

}  // namespace graft::control
