#include "runtime/plugins/read_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <string>

#include <graft/plugin.hpp>

#include "runtime/plugins/refusal.hpp"
#include "runtime/support/cancellation.hpp"
#include "runtime/support/descriptor.hpp"

namespace graft::detail {
namespace {

using Status = struct stat;

constexpr ErrorCode code = ErrorCode::unreadable_file;

Error system_refusal(std::string_view path) {
  const bool is_about_path = errno == ENOENT || errno == EACCES || errno == ENOTDIR;
  return refusal(code, path, "{}{}", system_cause(),
                 is_about_path ? "; check the path and its permissions" : "");
}

std::string_view kind_of(mode_t mode) noexcept {
  if (S_ISDIR(mode)) return "a directory";
  if (S_ISFIFO(mode)) return "a FIFO";
  return S_ISSOCK(mode) ? "a socket" : "a device";
}

void check_status(std::string_view path, const Status& status) {
  if (!S_ISREG(status.st_mode)) {
    throw refusal(code, path, "it is {}; give the path of the plugin's .so file",
                  kind_of(status.st_mode));
  }
  if (std::cmp_greater(status.st_size, max_plugin_bytes)) {
    throw refusal(code, path, "it has {} bytes and the limit is {} MiB; strip it or split it",
                  status.st_size, max_plugin_bytes >> 20U);
  }
}

Status status_of(int file, std::string_view path) {
  Status status{};
  if (fstat(file, &status) != 0) throw system_refusal(path);
  return status;
}

bool is_unchanged(const Status& before, const Status& after) noexcept {
  return before.st_size == after.st_size && before.st_mtim.tv_sec == after.st_mtim.tv_sec &&
         before.st_mtim.tv_nsec == after.st_mtim.tv_nsec;
}

}  // namespace

concurrent::String read_plugin_file(std::string_view path) {
  if (path.contains('\0')) {
    throw refusal(code, path, "a path cannot hold a null character");
  }
  const std::string terminated{path};
  const CancellationGuard cancellation_guard;  // ~Descriptor calls close, a cancellation point.

  // Checked by name, since merely opening a device can act on it, and again once it is open, since
  // the name may have come to mean something else.
  Status before{};
  if (stat(terminated.c_str(), &before) != 0) throw system_refusal(path);
  check_status(path, before);
  const Descriptor file{open(terminated.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)};
  if (!file.is_open()) throw system_refusal(path);
  return read_open_plugin(file.number(), path);
}

concurrent::String read_open_plugin(int file, std::string_view path) {
  const Status before = status_of(file, path);
  check_status(path, before);

  concurrent::String bytes;
  bytes.resize_and_overwrite(static_cast<std::size_t>(before.st_size),
                             [](char* /*data*/, std::size_t size) { return size; });
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file, &bytes[done], bytes.size() - done));
    if (count < 0) throw system_refusal(path);
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  if (done < bytes.size() || !is_unchanged(before, status_of(file, path))) {
    throw refusal(code, path, "it changed while it was read; load it again once it is written");
  }
  return bytes;
}

}  // namespace graft::detail
