#include "runtime/objc/c_interface.hpp"

#include "runtime/registry/log.hpp"

namespace graft::objc {

void warn(std::string_view line) noexcept {
  core::log_always(LogTopic::warning, [line] { return line; });
}

char* copy_text(std::string_view text) {
  auto* copy = static_cast<char*>(concurrent::detail::or_bad_alloc(std::malloc(text.size() + 1)));
  *std::ranges::copy(text, copy).out = '\0';
  return copy;
}

}  // namespace graft::objc
