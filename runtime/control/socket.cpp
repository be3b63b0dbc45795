#include "runtime/control/socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cstdio>

#include <graft/control/client.hpp>

#include "runtime/support/errors.hpp"

namespace graft::control {
namespace {

using namespace std::chrono_literals;

constexpr mode_t owner_only = S_IRUSR | S_IWUSR;

constexpr std::size_t max_address_length = sizeof sockaddr_un{}.sun_path - 1;

/// Returns `path` if it fits an address. A longer one is reached through `/proc`, as `rest` from an
/// open file or directory.
std::string shorten_path(const std::string& path, const Descriptor& opened, std::string_view rest) {
  if (path.size() <= max_address_length) return path;
  return fmt::format("/proc/thread-self/fd/{}{}", opened.number(), rest);
}

sockaddr_un make_address(const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, max_address_length);
  return address;
}

/// Held by a server while it starts, so that of two which find one stale socket only one takes it.
/// It is a file of the owner's, since any user could lock the directory itself.
class StartLock {
 public:
  StartLock(const Descriptor& directory, std::string name)
      : directory_(directory.number()), name_(std::move(name)), file_([this] {
          return openat(directory_, name_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                        owner_only);
        }) {
    if (file_.number() < 0) {
      failure_ = detail::system_cause();
      return;
    }
    struct stat status{};
    // A file with no name left is one that the previous holder has just given up.
    if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 || fstat(file_.number(), &status) != 0 ||
        status.st_nlink == 0) {
      failure_ = "another server is starting there; give each server a socket of its own";
    }
  }
  StartLock(const StartLock&) = delete;
  StartLock& operator=(const StartLock&) = delete;
  ~StartLock() {
    if (failure_.empty()) unlinkat(directory_, name_.c_str(), 0);
  }

  /// Empty if the lock is held.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }

 private:
  int directory_;
  std::string name_;
  ParentOnly file_;
  std::string failure_;
};

}  // namespace

SocketFile::SocketFile(const std::filesystem::path& path)
    : path_(path),
      name_(path.filename()),
      listener_([] { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }) {
  if (listener() < 0) fail(detail::system_cause());
  if (name_.empty() || path.native().contains('\0')) {
    fail("that is not the name of a file");
  }
  directory_ = Descriptor{
      open(path.has_parent_path() ? path.parent_path().c_str() : ".", O_PATH | O_CLOEXEC)};
  if (!directory_.is_open()) fail(detail::system_cause() + "; check its directory");

  const std::string scratch = ".graft-" + content_hash(name_).substr(0, 12);
  const StartLock lock{directory_, scratch + ".lock"};
  if (!lock.failure().empty()) fail(lock.failure());
  remove_stale_socket();
  bind_and_listen(scratch);
}

void SocketFile::remove_stale_socket() const {
  struct stat status{};
  if (fstatat(directory_.number(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    if (errno == ENOENT) return;
    fail(detail::system_cause());
  }
  if (!S_ISSOCK(status.st_mode)) fail("that file is not a socket; move it, or choose another path");
  std::error_code answer;
  connect_to(path_, 1ms, answer);
  if (answer == std::errc::connection_refused || answer == std::errc::no_such_file_or_directory) {
    if (unlinkat(directory_.number(), name_.c_str(), 0) != 0 && errno != ENOENT) {
      fail(detail::system_cause());
    }
    return;
  }
  if (answer && answer != std::errc::resource_unavailable_try_again) {
    fail(fmt::format("cannot tell whether the socket there is in use: {}", answer.message()));
  }
  fail("a server is listening there already; stop it, or choose another path");
}

// The kernel lists a socket under the address that it was bound to, even after a rename. So only a
// file name that fits no address is bound as `temporary_name` and then renamed.
void SocketFile::bind_and_listen(const std::string& temporary_name) {
  const int directory = directory_.number();
  std::string name = name_;
  std::string bound_path = shorten_path(path_, directory_, "/" + name);
  if (bound_path.size() > max_address_length) {
    name = temporary_name;
    bound_path = shorten_path(path_.parent_path() / name, directory_, "/" + name);
    unlinkat(directory, name.c_str(), 0);  // Left by a server that was killed as it started.
  }
  const sockaddr_un address = make_address(bound_path);
  // On Linux, `bind` gives the file the mode of the socket.
  if (fchmod(listener(), owner_only) != 0 ||
      bind(listener(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    fail(detail::system_cause());
  }
  struct stat status{};
  if (listen(listener(), SOMAXCONN) != 0 ||
      fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      (name != name_ && renameat(directory, name.c_str(), directory, name_.c_str()) != 0)) {
    const std::string cause = detail::system_cause();
    unlinkat(directory, name.c_str(), 0);
    fail(cause);
  }
  inode_ = status.st_ino;
}

void SocketFile::remove() noexcept {
  // While it still listens, no other server takes the name for stale.
  struct stat status{};
  if (listener() >= 0 &&
      fstatat(directory_.number(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      status.st_ino == inode_) {
    unlinkat(directory_.number(), name_.c_str(), 0);
  }
  listener_.close();
}

void SocketFile::fail(std::string_view cause) const {
  throw detail::error(ErrorCode::socket_failed, "cannot listen on {:?}: {}", path_.native(), cause);
}

Descriptor connect_to(const std::string& path, std::chrono::milliseconds timeout,
                      std::error_code& failure) {
  const auto failed = [&] {
    failure.assign(errno, std::generic_category());
    return Descriptor{};
  };
  const Descriptor file{open(path.c_str(), O_PATH | O_CLOEXEC)};
  if (!file.is_open()) return failed();
  const sockaddr_un address = make_address(shorten_path(path, file, ""));
  timeout = std::max(timeout, 1ms);  // Zero would mean no limit.
  const timeval patience{timeout / 1s, (timeout % 1s) / 1us};
  Descriptor connected{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (!connected.is_open() ||
      setsockopt(connected.number(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
      TEMP_FAILURE_RETRY(connect(connected.number(), reinterpret_cast<const sockaddr*>(&address),
                                 sizeof address)) != 0) {
    return failed();
  }
  failure.clear();
  return connected;
}

}  // namespace graft::control
