// stringWithFormat: and NSLog.
#pragma once

#include <objc/objc.h>

#include <cstdarg>
#include <string_view>

#include "runtime/foundation/raise.hpp"

namespace graft::foundation {

/// A new string. Bytes from `%s` or `%c` that are not UTF-8 become U+FFFD.
Owned format(id format_string, std::va_list arguments);

/// Writes it as one line to standard error and to syslog.
void log_line(std::string_view utf8);

}  // namespace graft::foundation
