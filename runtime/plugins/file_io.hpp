// Writing and comparing ranges of a private copy.
#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <string_view>

#include "runtime/support/descriptor.hpp"

namespace graft::detail {

/// Returns the soft limit.
rlim_t get_resource_limit(int resource) noexcept;

/// Throws std::system_error if `size` exceeds RLIMIT_FSIZE. A write beyond that limit would raise
/// SIGXFSZ, for a file in memory too.
void check_file_size(std::size_t size);

/// Throws std::system_error.
void write_range(const Descriptor& file, std::size_t offset, std::string_view bytes);

/// Whether `file` has the bytes `expected` at `offset`.
bool has_range(const Descriptor& file, std::size_t offset, std::string_view expected);

}  // namespace graft::detail
