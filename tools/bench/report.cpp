// The results as a table, as JSON, and as a chart.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "result.hpp"

namespace graft::bench {

NLOHMANN_JSON_SERIALIZE_ENUM(Target::Kind, {{Target::Kind::at_most, "at most"},
                                            {Target::Kind::at_least, "at least"},
                                            {Target::Kind::none, "none"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, kind, limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, name, against, graft_ns, baseline_ns, value, target)

namespace {

constexpr auto layout = "{:<48} {:>11} {:>12}  {:<22} {:>13} {:>7}  {}\n";

std::string value_of(const Result& row) {
  if (row.is_figure()) return fmt::format("{:.4g}", row.value);
  return fmt::format("{:.2f}x {}", row.value,
                     row.target.kind == Target::Kind::at_least ? "speed" : "cost ");
}

std::string target_of(const Result& row) {
  if (!row.has_target()) return "";
  return fmt::format("{} {}", row.target.kind == Target::Kind::at_least ? "≥" : "≤",
                     row.target.limit);
}

/// How many times better than its target a row is, as a power of two from -2 to 4.
double margin_of(const Result& row) {
  const double over = std::log2(std::max(row.value, 1e-9) / std::max(row.target.limit, 1e-9));
  return std::clamp(row.target.kind == Target::Kind::at_least ? over : -over, -2.0, 4.0);
}

}  // namespace

void print_heading() {
  fmt::print(layout, "row", "graft, ns", "baseline, ns", "baseline or unit", "result", "target",
             "");
}

void print_rows(const Results& results) {
  for (const Result& row : results) {
    const auto time = [&](double ns) {
      return row.is_figure() ? "" : fmt::format("{:.{}f}", ns, ns < 1000 ? 2 : 0);
    };
    const char* verdict = row.is_met() ? "met" : "MISSED";
    fmt::print(layout, row.name, time(row.graft_ns), time(row.baseline_ns), row.against,
               value_of(row), target_of(row), row.has_target() ? verdict : "");
  }
}

void write_json(std::ostream& file, const Results& results) {
  file << nlohmann::json(results).dump(2) << '\n';
}

Results read_json(std::istream& file) { return nlohmann::json::parse(file); }

void write_chart(std::ostream& file, const Results& results) {
  constexpr int line = 16;
  constexpr double axis = 440;
  constexpr double doubling = 55;
  const auto height = (std::ranges::count_if(results, &Result::has_target) + 3) * line;
  const auto text = [&](double x, int y, std::string_view anchor, std::string_view words) {
    file << fmt::format(R"(<text x="{}" y="{}" text-anchor="{}"><![CDATA[{}]]></text>)"
                        "\n",
                        x, y, anchor, words);
  };
  const auto box = [&](double x, int y, double width, long tall, std::string_view colour) {
    file << fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"/>)"
                        "\n",
                        x, y, width, tall, colour);
  };

  file << fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="1000" height="{}" )"
                      R"(font-family="sans-serif" font-size="11">)"
                      "\n",
                      height);
  box(0, 0, 1000, height, "white");
  text(axis + doubling, line, "middle", "times better than the target");
  for (int power = -2; power <= 4; ++power) {
    text(axis + (power * doubling), 2 * line, "middle", fmt::format("{}", std::exp2(power)));
    box(axis + (power * doubling), (2 * line) + 4, 1, height, power == 0 ? "black" : "#ddd");
  }
  int y = 2 * line;
  for (const Result& row : results) {
    if (!row.has_target()) continue;
    y += line;
    const double length = margin_of(row) * doubling;
    text(axis - (2 * doubling) - 8, y, "end", row.name);
    box(axis + std::min(length, 0.0), y - 10, std::abs(length), 12,
        row.is_met() ? "#2a7ab0" : "#d9531e");
    text(axis + (4 * doubling) + 8, y, "start",
         fmt::format("{} {}{} ({})", value_of(row), row.is_figure() ? "" : "of ", row.against,
                     target_of(row)));
  }
  file << "</svg>\n";
}

}  // namespace graft::bench
