// Resolving a path only chooses where to go. The file is then opened from the host's directory, one
// name at a time and through no link, and each check is made on what was opened. So whatever is
// swapped meanwhile can fail the load, and cannot lead it elsewhere.
#include "runtime/control/directories.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>

#include "runtime/plugins/read_file.hpp"
#include "runtime/support/errors.hpp"

namespace graft::control {
namespace {

namespace fs = std::filesystem;

constexpr int to_read = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC;

Error unusable(ErrorCode code, std::string_view path, std::string_view cause) {
  return detail::error(code, "cannot use {:?}: {}", path, cause);
}

Error unreadable(std::string_view path, std::string_view cause) {
  return unusable(ErrorCode::unreadable_file, path,
                  fmt::format("{}; check the path and its permissions", cause));
}

bool is_within(const fs::path& path, const fs::path& directory) {
  return std::ranges::mismatch(directory, path).in1 == directory.end();
}

/// `opened` is `place`, which is on the way to `wanted`.
void require_private(const detail::Descriptor& opened, const fs::path& place,
                     std::string_view wanted) {
  struct stat status{};
  if (!opened.is_open() || fstat(opened.number(), &status) != 0) {
    throw unreadable(wanted, detail::system_cause());
  }
  if (status.st_uid != geteuid() && status.st_uid != 0) {
    throw unusable(ErrorCode::untrusted_file, wanted,
                   fmt::format("{:?} belongs to uid {}; chown it to the server's user or to root",
                               place.native(), status.st_uid));
  }
  // If an access control list lets anyone else write, that shows in the group's bits.
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw unusable(ErrorCode::untrusted_file, wanted,
                   fmt::format("other users can write to {:?}; chmod go-w it", place.native()));
  }
}

}  // namespace

PluginDirectories::PluginDirectories(const Directories& named) {
  for (const fs::path& directory : named) {
    std::error_code failure;
    named_.push_back(fs::absolute(directory, failure));
    if (failure) throw unreadable(directory.native(), failure.message());
  }
  for (const std::string& directory : named_) {
    static_cast<void>(open_trusted(directory, O_DIRECTORY));
  }
}

PluginDirectories::Opened PluginDirectories::open_trusted(const std::string& path,
                                                          int flags) const {
  if (!path.starts_with('/') || path.contains('\0')) {
    throw unusable(ErrorCode::invalid_argument, path,
                   "give an absolute path, with no null character");
  }
  std::error_code failure;
  const fs::path real = fs::canonical(path, failure);
  if (failure) throw unreadable(path, failure.message());

  fs::path place;  // The innermost of the host's directories that it is in.
  for (const std::string& named : named_) {
    const fs::path directory = fs::canonical(named, failure);
    if (!failure && is_within(real, directory)) place = std::max(place, directory);
  }
  if (place.empty()) {
    throw unusable(
        ErrorCode::untrusted_file, path,
        fmt::format("{} outside the server's plugin directories, which are {}; move it into one, "
                    "or have the host add its directory",
                    real == path ? "it is" : fmt::format("{:?} is", real.native()), named_));
  }

  const auto mode = [&] {
    return place == real ? to_read | flags : O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  };
  detail::Descriptor opened{open(place.c_str(), mode())};
  require_private(opened, place, path);
  for (auto name = std::next(real.begin(), std::distance(place.begin(), place.end()));
       name != real.end(); ++name) {
    place /= *name;
    opened = detail::Descriptor{openat(opened.number(), name->c_str(), mode())};
    require_private(opened, place, path);
  }
  return {real, std::move(opened)};
}

PluginDirectories::File PluginDirectories::read(const std::string& path) const {
  const Opened opened = open_trusted(path, 0);
  return {opened.path, detail::read_open_plugin(opened.file.number(), opened.path.native())};
}

PluginDirectories::File PluginDirectories::read(const Listing& listing,
                                                const std::string& name) const {
  const fs::path path = listing.directory.path / name;
  const detail::Descriptor file{openat(listing.directory.file.number(), name.c_str(), to_read)};
  if (!file.is_open() && errno == ELOOP) return read(path);  // It is a link.
  require_private(file, path, path.native());
  return {path, detail::read_open_plugin(file.number(), path.native())};
}

PluginDirectories::Listing PluginDirectories::list(const std::string& path) const {
  Listing listing{open_trusted(path, O_DIRECTORY), {}, {}};
  try {
    const fs::path opened = fmt::format("/proc/thread-self/fd/{}", listing.directory.file.number());
    for (const fs::directory_entry& entry : fs::directory_iterator{opened}) {
      std::string name = entry.path().filename();
      struct stat status{};  // If it cannot be had, reading the file says what is wrong.
      fstatat(listing.directory.file.number(), name.c_str(), &status, 0);
      if (!name.ends_with(".so") || name.starts_with('.') || S_ISDIR(status.st_mode)) {
        listing.skipped.push_back(std::move(name));
        continue;
      }
      listing.plugins.try_emplace(std::move(name), status.st_dev, status.st_ino, status.st_size,
                                  status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
  } catch (const fs::filesystem_error& failure) {
    throw unreadable(path, failure.code().message());
  }
  std::ranges::sort(listing.skipped);
  return listing;
}

}  // namespace graft::control
