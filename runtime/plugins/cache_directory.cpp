#include "runtime/plugins/cache_directory.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>

#include "runtime/plugins/mapped_files.hpp"

namespace graft::detail {
namespace {

struct stat get_link_status(const std::filesystem::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) throw_system_error(path.native());
  return status;
}

[[noreturn]] void reject_directory(const std::string& path, const char* cause) {
  throw std::system_error{EPERM, std::generic_category(), path + cause};
}

/// dlopen takes a path, so whoever can rename an ancestor can substitute a copy.
void check_ancestors(std::filesystem::path path) {
  // In a user namespace, the real root's files have another owner than 0.
  const std::array trusted_users{uid_t{0}, geteuid(), get_link_status("/").st_uid};
  for (;; path = path.parent_path()) {
    const struct stat status = get_link_status(path);
    const bool is_shared =
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0;
    if (is_shared || !std::ranges::contains(trusted_users, status.st_uid))
      reject_directory(path, " is writable by another user");
    if (!path.has_relative_path()) return;
  }
}

/// libstdc++'s directory_iterator allocates in a noexcept function, so std::bad_alloc would
/// terminate the process.
std::vector<std::filesystem::path> list_directory(const std::filesystem::path& directory) {
  const auto close_stream = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream{opendir(directory.c_str())};
  std::vector<std::filesystem::path> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") paths.push_back(directory / name);
  }
  return paths;
}

/// On overlayfs a mapping refers to the underlying file, so it does not keep the flock. There the
/// processes' memory maps say which copies are in use.
std::set<std::string> find_copies_mapped_without_lock(const std::string& directory) {
  std::set<std::string> names;
  struct statfs file_system{};
  if (statfs(directory.c_str(), &file_system) != 0 || file_system.f_type != OVERLAYFS_SUPER_MAGIC)
    return names;
  const auto is_number = [](const std::filesystem::path& path) {
    return path.filename().native().find_first_not_of("0123456789") == std::string::npos;
  };
  for (const std::filesystem::path& process : list_directory("/proc")) {
    if (!is_number(process)) continue;
    // The main thread has no memory map once it has called pthread_exit.
    for (const std::filesystem::path& thread : list_directory(process / "task")) {
      const std::vector<MappedFile> files = read_mapped_files(thread / "maps");
      for (const MappedFile& file : files) names.insert(file.path.substr(file.path.rfind('/') + 1));
      if (!files.empty()) break;
    }
  }
  return names;
}

}  // namespace

std::vector<CacheLocation> get_cache_locations() {
  if (const char* value = secure_getenv(cache_variable); value != nullptr && *value != '\0') {
    if (std::string_view{value} == "none") return {};
    return {{.parent = value, .creates_parent = true, .is_explicit = true}};
  }
  std::vector<CacheLocation> locations;
  const auto add_variable = [&](const char* name, const char* suffix, bool creates_parent) {
    const char* value = secure_getenv(name);
    if (value != nullptr && *value == '/')
      locations.push_back({std::string{value} + suffix, creates_parent});
  };
  add_variable("XDG_CACHE_HOME", "", true);
  add_variable("TMPDIR", "", false);
  locations.push_back({"/var/tmp"});
  locations.push_back({"/tmp"});
  add_variable("HOME", "/.cache", true);
  return locations;
}

std::string prepare_cache_directory(const CacheLocation& location) {
  if (location.creates_parent) mkdir(location.parent.c_str(), S_IRWXU);
  const std::filesystem::path parent = std::filesystem::canonical(location.parent);
  if (parent.native().contains('$'))
    reject_directory(parent, " contains a dollar sign, which dlopen would expand");
  check_ancestors(parent);

  struct statvfs file_system{};
  std::string directory = parent / ("graft-" + std::to_string(geteuid()));
  if (mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_system_error(directory);
  const struct stat status = get_link_status(directory);
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    reject_directory(directory, " is not a directory that only this user can write");
  }
  if (statvfs(directory.c_str(), &file_system) != 0) throw_system_error(directory);
  if ((file_system.f_flag & ST_NOEXEC) != 0) reject_directory(directory, " is mounted noexec");
  return directory;
}

Descriptor open_locked(const std::string& path, int operation) {
  Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
  struct stat opened{};
  struct stat named{};
  // The file may have been evicted, and the name reused, before the lock was taken.
  if (file.is_open() && flock(file.number(), operation | LOCK_NB) == 0 &&
      fstat(file.number(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
      opened.st_ino == named.st_ino) {
    return file;
  }
  return Descriptor{};
}

std::size_t evict_unused_copies(const std::string& directory) {
  struct UnusedCopy {
    std::pair<time_t, long> access_time;
    std::size_t size;
    std::string path;
  };
  const std::vector<std::filesystem::path> paths = list_directory(directory);
  const std::set<std::string> mapped_names = find_copies_mapped_without_lock(directory);
  std::vector<UnusedCopy> unused_copies;
  for (const std::filesystem::path& path : paths) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (mapped_names.contains(path.filename()) || !open_locked(path, LOCK_EX).is_open()) {
      // If its process crashes after months, the copy must not be the first to be evicted.
      mark_as_used(path);
    } else {
      unused_copies.push_back({{status.st_atim.tv_sec, status.st_atim.tv_nsec},
                               static_cast<std::size_t>(status.st_size),
                               path});
    }
  }

  std::ranges::sort(unused_copies, std::greater{}, &UnusedCopy::access_time);
  std::size_t remaining_count = paths.size();
  std::size_t unused_count = 0;
  std::size_t unused_bytes = 0;
  for (const UnusedCopy& copy : unused_copies) {
    unused_bytes += copy.size;
    if (++unused_count <= max_unused_copy_count && unused_bytes <= max_unused_copy_bytes) continue;
    const Descriptor locked = open_locked(copy.path, LOCK_EX);
    if (locked.is_open() && unlink(copy.path.c_str()) == 0) --remaining_count;
  }
  return remaining_count;
}

void mark_as_used(const std::string& path) noexcept {
  // The access time, because a debugger takes a new modification time for a new file.
  constexpr std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace graft::detail
