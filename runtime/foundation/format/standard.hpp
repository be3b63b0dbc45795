// The C library's conversions.
#pragma once

#include <fmt/format.h>

#include "runtime/foundation/format/arguments.hpp"
#include "runtime/foundation/format/specifier.hpp"

namespace graft::foundation {

using Bytes = fmt::memory_buffer;

/// The value that the length modifier leaves of an integer.
long long narrowed(long long value, Specifier::Length length, bool is_signed) noexcept;

/// Appends what snprintf writes. Wide characters become UTF-8, whatever the locale. The specifier's
/// amounts are values, and its width is not negative.
void append_standard(Bytes& out, const Specifier& specifier, Passed passed,
                     const Argument& argument);

}  // namespace graft::foundation
