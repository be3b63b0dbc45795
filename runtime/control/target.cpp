#include "runtime/control/target.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <charconv>

#include "runtime/control/rejection.hpp"

namespace graft::control {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      bytes += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
      throw bad_request(fmt::format("the query has {:?}; write a % itself as %25", text));
    }
    bytes += static_cast<char>(byte);
    at += 2;
  }
  return bytes;
}

std::string percent_encoded(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    const bool is_plain = (byte >= 'a' && byte <= 'z') || (byte >= '-' && byte <= '9');
    text += is_plain ? std::string{byte} : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return text;
}

/// Returns what comes before the separator, and leaves what follows it.
std::string_view take_until(char separator, std::string_view& rest) noexcept {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

/// Removes the scheme and the authority of an http or https URI. Returns false if there are none.
bool remove_scheme_and_authority(std::string_view& target) noexcept {
  for (const std::string prefix : {"http://", "https://"}) {
    const std::string start{target.substr(0, prefix.size())};
    if (strcasecmp(start.c_str(), prefix.c_str()) != 0) continue;
    target.remove_prefix(std::min(target.find_first_of("/?", prefix.size()), target.size()));
    return true;
  }
  return false;
}

}  // namespace

void add_parameter(Parameters& parameters, const std::string& name, const std::string& value) {
  if (parameters.emplace(name, value).second) return;
  throw bad_request(fmt::format("the parameter {:?} is given twice", name));
}

Target parse_target(std::string_view text) {
  const bool is_absolute_form = remove_scheme_and_authority(text);
  Target target{std::string{take_until('?', text)}, {}};
  if (is_absolute_form && target.path.empty()) target.path = "/";
  while (!text.empty()) {
    std::string_view value = take_until('&', text);
    if (value.empty()) continue;
    const std::string_view name = take_until('=', value);
    add_parameter(target.query, percent_decoded(name), percent_decoded(value));
  }
  return target;
}

std::string target_text(std::string_view path, const Parameters& query) {
  std::string text{path};
  for (char separator = '?'; const auto& [name, value] : query) {
    text += fmt::format("{}{}={}", separator, percent_encoded(name), percent_encoded(value));
    separator = '&';
  }
  return text;
}

}  // namespace graft::control
