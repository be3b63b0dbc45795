// Errors with a formatted message.
#pragma once

#include <fmt/format.h>

#include <utility>

#include <graft/error.hpp>

namespace graft::detail {

template <class... Args>
Error error(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  return Error{code, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace graft::detail
