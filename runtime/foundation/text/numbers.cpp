#include "runtime/foundation/text/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <clocale>
#include <cstdlib>
#include <string>

namespace graft::foundation {
namespace {

/// After the spaces and a plus sign. Empty unless digits follow: "nan" and "inf" are words.
std::string_view number_in(std::string_view text) noexcept {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  const std::size_t sign = text.starts_with('+') || text.starts_with('-') ? 1 : 0;
  const char first = sign < text.size() ? text[sign] : '\0';
  if (first != '.' && (first < '0' || first > '9')) return {};
  return text.substr(text.starts_with('+') ? 1 : 0);
}

}  // namespace

long long leading_integer(std::string_view utf8) noexcept {
  const std::string_view number = number_in(utf8);
  long long value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc::result_out_of_range)
    return value;
  return number.starts_with('-') ? LLONG_MIN : LLONG_MAX;
}

double leading_real(std::string_view utf8) {
  const std::string_view number = number_in(utf8);
  double value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc::result_out_of_range)
    return value;
  // from_chars does not say whether it was too large or too small.
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return strtod_l(std::string{number}.c_str(), nullptr, plain);
}

bool leading_truth(std::string_view utf8) noexcept {
  const std::size_t first = utf8.find_first_not_of(" \t\n\v\f\r");
  return leading_integer(utf8) != 0 ||
         (first != std::string_view::npos && std::string_view{"YyTt"}.find(utf8[first]) < 4);
}

}  // namespace graft::foundation
