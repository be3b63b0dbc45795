#include "terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <graft/control/client.hpp>

namespace graft::command {
namespace {

std::string_view setting(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

bool takes_colour(std::FILE* stream) {
  return setting("NO_COLOR").empty() && setting("TERM") != "dumb" && isatty(fileno(stream)) != 0;
}

}  // namespace

void say(std::string_view line, Tone tone, std::FILE* stream) {
  constexpr std::array codes{"", "1", "32", "33", "31"};
  std::string shown = control::printable(line);
  if (tone != Tone::plain && takes_colour(stream)) {
    shown = fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), shown);
  }
  std::fputs((shown + '\n').c_str(), stream);
}

void tabulate(const Row& heading, std::vector<Row> rows) {
  constexpr std::size_t widest = 48;  // One long name does not stretch every line.
  if (!heading.empty()) rows.insert(rows.begin(), heading);
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = control::printable(row[column]);
      widths[column] = std::clamp(row[column].size(), widths[column], widest);
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      line += fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    say(line + row.back(), !heading.empty() && &row == rows.data() ? Tone::heading : Tone::plain);
  }
}

}  // namespace graft::command
