#include "runtime/plugins/file_io.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <system_error>

namespace graft::detail {

rlim_t get_resource_limit(int resource) noexcept {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

void check_file_size(std::size_t size) {
  const rlim_t limit = get_resource_limit(RLIMIT_FSIZE);
  if (size <= limit) return;
  throw std::system_error{
      EFBIG, std::generic_category(),
      fmt::format(
          "the copy has {} bytes and RLIMIT_FSIZE is {}; raise that limit, or strip the file", size,
          limit)};
}

void write_range(const Descriptor& file, std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(file.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) throw_system_error("write");
    offset += static_cast<std::size_t>(count);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

bool has_range(const Descriptor& file, std::size_t offset, std::string_view expected) {
  constexpr std::size_t max_chunk_size = 32 << 10;
  const std::size_t chunk_size = std::min(max_chunk_size, expected.size());
  const auto buffer = std::make_unique_for_overwrite<char[]>(chunk_size);
  while (!expected.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file.number(), buffer.get(), std::min(chunk_size, expected.size()),
                                 static_cast<off_t>(offset)));
    const auto size = static_cast<std::size_t>(count);
    if (count <= 0 || !expected.starts_with({buffer.get(), size})) return false;
    offset += size;
    expected.remove_prefix(size);
  }
  return true;
}

}  // namespace graft::detail
