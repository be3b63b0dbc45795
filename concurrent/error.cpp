#include <graft/error.hpp>

#include <cstdio>
#include <cstdlib>

namespace graft {

Error::Error(ErrorCode code, const std::string& message) : runtime_error(message), code_(code) {}

Error::~Error() = default;

void detail::fatal(const char* message) noexcept {
  static_cast<void>(std::fprintf(stderr, "graft: %s\n", message));
  std::abort();
}

}  // namespace graft
