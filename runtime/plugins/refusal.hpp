// The errors of a load, which all start with the file's name.
#pragma once

#include <string_view>
#include <utility>

#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft::detail {

template <class... Args>
Error refusal(ErrorCode code, std::string_view file, fmt::format_string<Args...> cause,
              Args&&... args) {
  return error(code, "cannot load {}: {}", quoted(file),
               fmt::format(cause, std::forward<Args>(args)...));
}

}  // namespace graft::detail
