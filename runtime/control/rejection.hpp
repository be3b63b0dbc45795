#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace graft::control {

/// A refused request, as the client gets it: an HTTP status, and the code and message of its JSON.
struct Rejection : std::runtime_error {
  Rejection(unsigned http_status, std::string_view error_code, const std::string& message)
      : std::runtime_error(message), status(http_status), code(error_code) {}

  unsigned status;
  std::string_view code;
};

inline Rejection bad_request(const std::string& message) { return {400, "bad_request", message}; }

}  // namespace graft::control
