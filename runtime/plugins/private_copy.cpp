#include "runtime/plugins/private_copy.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "runtime/plugins/cache_directory.hpp"
#include "runtime/plugins/file_io.hpp"
#include "runtime/plugins/refusal.hpp"
#include "runtime/support/finally.hpp"

namespace graft::detail {
namespace {

/// "sale" for lib/sale.2.so, in characters that need no quoting in any tool's output.
std::string make_file_stem(std::string_view file) {
  constexpr std::size_t max_length = 64;
  file.remove_prefix(file.rfind('/') + 1);
  std::string stem{file.substr(0, std::min(file.find('.', 1), max_length))};
  const auto is_special = [](char byte) {
    return (byte < 'a' || byte > 'z') && (byte < 'A' || byte > 'Z') && (byte < '0' || byte > '9') &&
           byte != '-' && byte != '+';
  };
  std::ranges::replace_if(stem, is_special, '_');
  return stem;
}

void write_content(const Descriptor& file, const CopyContent& content) {
  write_range(file, 0, content.head);
  write_range(file, content.head.size(), content.middle);
  write_range(file, content.head.size() + content.middle.size(), content.tail);
  for (const FileEdit& edit : content.middle_edits) write_range(file, edit.offset, edit.bytes);
  if (ftruncate(file.number(), static_cast<off_t>(content.get_size())) != 0)
    throw_system_error("ftruncate");
}

/// Compares all that the dynamic loader reads, so neither a hash collision nor a file that a power
/// failure damaged can run other code.
bool has_content(const Descriptor& file, const CopyContent& content) {
  struct stat status{};
  return fstat(file.number(), &status) == 0 && std::cmp_equal(status.st_size, content.get_size()) &&
         has_range(file, 0, content.head) &&
         has_range(file, content.head.size() + content.middle.size(), content.tail);
}

/// Evicts before a process's first new copy, and then at intervals that keep the average cost of a
/// copy constant. The loader lock covers the counters.
void evict_if_due(const std::string& directory, std::size_t copy_size) {
  constexpr std::size_t min_copy_interval = 32;
  constexpr std::size_t byte_interval = max_unused_copy_bytes / 8;
  static std::size_t remaining_copy_count = 0;
  static std::size_t written_bytes = 0;
  if (remaining_copy_count == 0 || written_bytes > byte_interval) {
    // Reset first, so that an eviction which runs out of memory does not fail every later load.
    remaining_copy_count = min_copy_interval;
    written_bytes = 0;
    remaining_copy_count = std::max(min_copy_interval, evict_unused_copies(directory) / 8);
  }
  --remaining_copy_count;
  written_bytes += copy_size;
}

/// The file appears at `path` only when it is complete. Another process's file there stays.
void publish_file(const std::string& path, const CopyContent& content) {
  check_file_size(content.get_size());
  std::string temporary_path = path + ".XXXXXX";
  const Descriptor file{mkostemp(temporary_path.data(), O_CLOEXEC)};
  if (!file.is_open()) throw_system_error(temporary_path);
  const Finally remove_temporary{[&] { unlink(temporary_path.c_str()); }};
  write_content(file, content);
  // A security module may forbid executing the file, which the mount's flags do not show.
  void* page = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.number(), 0);
  if (page == MAP_FAILED) throw_system_error(path);
  munmap(page, 1);
  if (fchmod(file.number(), S_IRUSR) != 0 ||
      (link(temporary_path.c_str(), path.c_str()) != 0 && errno != EEXIST)) {
    throw_system_error(path);
  }
}

}  // namespace

void PrivateCopy::UnmapPage::operator()(void* page) const noexcept { munmap(page, 1); }

PrivateCopy PrivateCopy::create(const CopyContent& content, std::string_view source_file,
                                std::string_view plugin_file, const LoaderLock& /*lock*/) {
  const std::string stem = make_file_stem(source_file);
  for (const CacheLocation& location : get_cache_locations()) {
    try {
      return create_in_directory(content, stem, prepare_cache_directory(location));
    } catch (const std::system_error& failure) {
      if (!location.is_explicit) continue;
      throw refusal(ErrorCode::plugin_failed, plugin_file,
                    "cannot copy it into {}={}: {}; correct that, or unset the variable",
                    cache_variable, quoted(location.parent), quoted(failure.what()));
    }
  }
  try {
    return create_in_memory(content, stem);
  } catch (const std::system_error& failure) {
    throw refusal(ErrorCode::plugin_failed, plugin_file,
                  "cannot copy it into a cache directory or into memory: {}", failure.what());
  }
}

PrivateCopy PrivateCopy::create_in_directory(const CopyContent& content, const std::string& stem,
                                             const std::string& directory) {
  // Linear probing: a name is skipped if its file differs, or if another process is evicting it.
  constexpr std::size_t max_probe_count = 8;
  PrivateCopy copy;
  for (std::size_t probe = 0; probe < max_probe_count; ++probe) {
    copy.path_ = fmt::format("{}/{}.{:016x}.so", directory, stem, content.hash + probe);
    Descriptor file = open_locked(copy.path_, LOCK_SH);
    if (!file.is_open() && errno == ENOENT) {
      evict_if_due(directory, content.get_size());
      publish_file(copy.path_, content);
      file = open_locked(copy.path_, LOCK_SH);
    }
    if (!file.is_open() || !has_content(file, content)) continue;
    void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.number(), 0);
    if (page == MAP_FAILED) break;
    copy.lock_page_.reset(page);
    mark_as_used(copy.path_);
    return copy;
  }
  throw_system_error(copy.path_);
}

PrivateCopy PrivateCopy::create_in_memory(const CopyContent& content, const std::string& stem) {
  check_file_size(content.get_size());
  Descriptor file{memfd_create(("graft:" + stem).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file.is_open()) throw_system_error("memfd_create");
  write_content(file, content);
  constexpr int seals = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
  if (fcntl(file.number(), F_ADD_SEALS, seals) != 0) throw_system_error("F_ADD_SEALS");

  // A symboliser may open the path after the descriptor is closed. A high number is unlikely to be
  // one of the program's pipes or files by then.
  const rlim_t high_number = std::min<rlim_t>(get_resource_limit(RLIMIT_NOFILE), 1024) * 3 / 4;
  Descriptor duplicate{fcntl(file.number(), F_DUPFD_CLOEXEC, static_cast<int>(high_number))};
  PrivateCopy copy;
  copy.memory_file_ = duplicate.is_open() ? std::move(duplicate) : std::move(file);

  // The thread's directory, because the process's has no descriptors once the main thread has
  // exited. It is resolved, because a debugger would take thread-self for its own.
  std::error_code failure;
  const std::string thread = std::filesystem::read_symlink("/proc/thread-self", failure);
  if (failure) {
    throw std::system_error{
        failure, fmt::format("mount /proc, or set {} to a writable directory", cache_variable)};
  }
  // The dynamic loader identifies a library by its path, and descriptor numbers are reused. So the
  // path spells a serial number in binary, with components that have no effect.
  static std::uint64_t serial_number = 0;  // Under the loader lock.
  copy.path_ = fmt::format("/proc/{}/fd/", thread);
  for (std::uint64_t bits = ++serial_number; bits != 0; bits /= 2)
    copy.path_ += bits % 2 != 0 ? "./" : "/";
  copy.path_ += std::to_string(copy.memory_file_.number());
  return copy;
}

}  // namespace graft::detail
