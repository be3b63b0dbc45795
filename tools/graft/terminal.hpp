// Output for people. Whatever the text holds, it reaches the terminal as text.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace graft::command {

/// They show as colours only on a terminal, and not if NO_COLOR is set.
enum class Tone : std::uint8_t { plain, heading, good, warning, bad };

void say(std::string_view line, Tone tone = Tone::plain, std::FILE* stream = stdout);

using Row = std::vector<std::string>;

/// Aligns the columns. `heading` may be empty.
void tabulate(const Row& heading, std::vector<Row> rows);

}  // namespace graft::command
