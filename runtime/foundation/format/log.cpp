#include <fmt/format.h>
#include <syslog.h>

#include <algorithm>
#include <cstdio>
#include <iterator>

#include "runtime/foundation/format/format.hpp"

namespace graft::foundation {

void log_line(std::string_view utf8) {
  if (utf8.ends_with('\n')) utf8.remove_suffix(1);
  fmt::memory_buffer line;
  while (!utf8.empty()) {
    const auto* control = std::ranges::find_if(utf8, [](char byte) {
      return (static_cast<unsigned char>(byte) < ' ' && byte != '\t') || byte == '\x7f';
    });
    line.append(utf8.begin(), control);
    if (control == utf8.end()) break;
    if (*control == '\n') {
      line.append(std::string_view{"\\n"});
    } else {
      fmt::format_to(std::back_inserter(line), "\\x{:02x}", int{*control});
    }
    utf8 = {control + 1, utf8.end()};
  }
  line.push_back('\n');
  // One call holds the stream's lock throughout, so lines of any length do not mix.
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
  line[line.size() - 1] = '\0';
  syslog(LOG_NOTICE, "%s", line.data());
}

}  // namespace graft::foundation
