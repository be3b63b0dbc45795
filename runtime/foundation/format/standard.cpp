// Plain integers, reals and strings are written here, several times sooner than snprintf would. All
// else is handed to it.
#include "runtime/foundation/format/standard.hpp"

#include <langinfo.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <cwchar>

#include "runtime/foundation/text/unicode.hpp"

namespace graft::foundation {
namespace {

template <class Value>
void append_printed(Bytes& out, const Specifier& specifier, std::string_view length, Value value) {
  std::array<char, 16> format{'%'};
  char* end = &format[1];
  for (std::size_t index = 0; index < flag_characters.size(); ++index) {
    if ((specifier.flags >> index & 1U) != 0) *end++ = flag_characters[index];
  }
  *std::ranges::copy(length, std::copy_n("*.*", 3, end)).out = specifier.conversion;

  // The second pass, if there is one, has room for all that the first would have written.
  const std::size_t start = out.size();
  for (std::size_t room = 128;;) {
    out.resize(start + room);
    const int size = std::snprintf(&out[start], room, format.data(), specifier.width.value,
                                   specifier.precision.value, value);
    if (size < 0) specifier.refuse("the C library cannot write it");
    out.resize(start + static_cast<std::size_t>(size));
    if (out.size() - start < room) return;
    room = out.size() - start + 1;
  }
}

void append_padded(Bytes& out, const Specifier& specifier, std::string_view text, bool is_number) {
  const auto width = static_cast<std::size_t>(specifier.width.value);
  const std::size_t start = out.size();
  out.resize(start + std::max(width, text.size()));
  char* next = out.data() + start;
  if (width > text.size()) {
    const bool is_left = specifier.has(Specifier::left);
    const bool has_zeroes = is_number && !is_left && specifier.has(Specifier::zero);
    std::fill_n(next, width, has_zeroes ? '0' : ' ');
    if (has_zeroes && text.starts_with('-')) {
      *next = '-';
      text.remove_prefix(1);
    }
    if (!is_left) next += width - text.size();
  }
  std::ranges::copy(text, next);
}

bool only_pads(const Specifier& specifier) noexcept {
  return (specifier.flags & ~unsigned{Specifier::left | Specifier::zero}) == 0;
}

template <std::size_t Room, class... How>
void append_number(Bytes& out, const Specifier& specifier, How... how) {
  std::array<char, Room> digits;
  const char* end = std::to_chars(digits.begin(), digits.end(), how...).ptr;
  append_padded(out, specifier, {digits.cbegin(), end}, true);
}

void append_integer(Bytes& out, const Specifier& specifier, long long argument) {
  const char conversion = specifier.conversion;
  const bool is_signed = conversion == 'd' || conversion == 'i';
  const long long value = narrowed(argument, specifier.length, is_signed);
  const bool is_plain = only_pads(specifier) && specifier.precision.value < 0;
  if (is_plain && is_signed) {
    append_number<24>(out, specifier, value);
  } else if (is_plain && (conversion == 'u' || conversion == 'x')) {
    append_number<24>(out, specifier, static_cast<unsigned long long>(value),
                      conversion == 'x' ? 16 : 10);
  } else {
    append_printed(out, specifier, "ll", value);
  }
}

void append_real(Bytes& out, const Specifier& specifier, double value) {
  constexpr int most_digits = 64;
  const char conversion = specifier.conversion;
  const int precision = specifier.precision.value < 0 ? 6 : specifier.precision.value;
  // to_chars is snprintf in the "C" locale, rounding to the nearest.
  const bool is_plain = only_pads(specifier) && conversion >= 'e' && precision <= most_digits &&
                        std::isfinite(value) && std::fegetround() == FE_TONEAREST &&
                        // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's is safe.
                        *nl_langinfo(RADIXCHAR) == '.';
  if (!is_plain) {
    append_printed(out, specifier, "", value);
    return;
  }
  auto notation = std::chars_format::general;
  if (conversion == 'e') notation = std::chars_format::scientific;
  if (conversion == 'f') notation = std::chars_format::fixed;
  append_number<320 + most_digits>(out, specifier, value, notation, precision);
}

/// A precision counts bytes, and never splits a character.
void append_wide(Bytes& out, const Specifier& specifier, const wchar_t* text, std::size_t most) {
  Bytes utf8;
  const auto room = static_cast<std::size_t>(specifier.precision.value);
  for (std::size_t index = 0; index < most && utf8.size() < room; ++index) {
    auto character = static_cast<char32_t>(text[index]);
    if (character == 0 && most != 1) break;
    if (!is_character(character)) character = U'\uFFFD';
    const Text one{&character, 1, Width::full};
    if (utf8.size() + utf8_size(one) > room) break;
    append_utf8(utf8, one);
  }
  append_padded(out, specifier, {utf8.data(), utf8.size()}, false);
}

void append_character(Bytes& out, Specifier specifier, long long value) {
  if (specifier.conversion == 'c' && specifier.length < Specifier::Length::l) {
    const auto byte = static_cast<char>(value);
    append_padded(out, specifier, {&byte, 1}, false);
    return;
  }
  specifier.precision.value = -1;
  const auto character = static_cast<wchar_t>(value);
  append_wide(out, specifier, &character, 1);
}

void append_string(Bytes& out, const Specifier& specifier, const void* pointer) {
  if (pointer == nullptr) {
    append_printed(out, specifier, "", pointer);
  } else if (specifier.conversion == 'S' || specifier.length >= Specifier::Length::l) {
    append_wide(out, specifier, static_cast<const wchar_t*>(pointer), SIZE_MAX);
  } else {
    const auto* text = static_cast<const char*>(pointer);
    const int most = specifier.precision.value;
    const std::size_t size =
        most < 0 ? std::strlen(text) : strnlen(text, static_cast<std::size_t>(most));
    append_padded(out, specifier, {text, size}, false);
  }
}

}  // namespace

long long narrowed(long long value, Specifier::Length length, bool is_signed) noexcept {
  if (length >= Specifier::Length::l) return value;
  unsigned spare = 32;
  if (length != Specifier::Length::none) spare = length == Specifier::Length::h ? 48 : 56;
  const unsigned long long top = static_cast<unsigned long long>(value) << spare;
  return is_signed ? static_cast<long long>(top) >> spare : static_cast<long long>(top >> spare);
}

void append_standard(Bytes& out, const Specifier& specifier, Passed passed,
                     const Argument& argument) {
  const char conversion = specifier.conversion;
  if (conversion == 's' || conversion == 'S') {
    append_string(out, specifier, argument.pointer);
  } else if (conversion == 'c' || conversion == 'C') {
    append_character(out, specifier, argument.integer);
  } else if (conversion == '%') {
    out.push_back('%');
  } else if (passed == Passed::as_int || passed == Passed::as_long) {
    append_integer(out, specifier, argument.integer);
  } else if (passed == Passed::as_double) {
    append_real(out, specifier, argument.real);
  } else if (passed == Passed::as_long_double) {
    append_printed(out, specifier, "L", argument.extended);
  } else {
    append_printed(out, specifier, "", passed == Passed::nothing ? nullptr : argument.pointer);
  }
}

}  // namespace graft::foundation
