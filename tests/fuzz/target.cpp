// Any bytes as a request's target, and as the names and values that a client puts in one.
#include "runtime/control/target.hpp"

#include <string>

#include "runtime/control/rejection.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace graft::fuzz {
namespace {

void check_round_trip(const control::Parameters& query) {
  const std::string text = control::target_text("/path", query);
  require(
      std::ranges::all_of(text, [](char byte) { return byte > ' ' && byte < 0x7f && byte != '#'; }),
      "a target cannot stand in a request's line", text);
  const control::Target parsed = control::parse_target(text);
  require(parsed.path == "/path" && parsed.query == query, "a parameter changed", text);
  const control::Target absolute = control::parse_target("http://localhost" + text);
  require(absolute.path == "/path" && absolute.query == query, "absolute-form differs", text);
}

}  // namespace

void try_input(std::string_view input) {
  const std::string front{input.substr(0, input.size() / 2)};
  const std::string back{input.substr(front.size())};
  check_round_trip({{front, back}, {back, front}});
  try {
    const control::Target target = control::parse_target(input);
    const std::string_view before_query = input.substr(0, input.find('?'));
    const bool is_path_of_uri = before_query.contains("://") && target.path.starts_with('/') &&
                                (before_query.ends_with(target.path) || target.path == "/");
    require(target.path == before_query || is_path_of_uri, "the path changed", input);
    check_round_trip(target.query);
  } catch (const control::Rejection& rejection) {
    require(rejection.status == 400 && input.contains('?'), "a wrong refusal", input);
    require(!has_control_character(rejection.what()), "a refusal is not one line",
            rejection.what());
  }
}

}  // namespace graft::fuzz
