// Strings to and from bytes. ICU does the transcoding.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/foundation/raise.hpp"
#include "runtime/foundation/text/text.hpp"

namespace graft::foundation {

inline std::string_view without_byte_order_mark(std::string_view utf8) noexcept {
  constexpr std::string_view mark = "\uFEFF";
  while (utf8.starts_with(mark)) [[unlikely]]
    utf8.remove_prefix(mark.size());
  return utf8;
}

/// Null if it is not valid.
Owned from_utf8(std::string_view bytes);

/// What is not valid becomes U+FFFD.
Owned from_any_bytes(std::string_view bytes);

/// False for a surrogate, and beyond Unicode.
constexpr bool is_character(char32_t value) noexcept {
  return value - 0xd800 >= 0x800 && value <= 0x10ffff;
}

/// Null unless all are characters.
Owned from_characters(std::span<const char32_t> characters);

std::size_t utf8_size(Text text) noexcept;
void write_utf8(Text text, char* out) noexcept;

template <class Bytes>
void append_utf8(Bytes& bytes, Text text) {
  const std::size_t start = bytes.size();
  bytes.resize(start + utf8_size(text));
  write_utf8(text, bytes.data() + start);
}

/// Between UTF-8 and an encoding that ICU knows by that name. Nothing if the bytes are not valid,
/// or the encoding lacks a character.
std::optional<std::string> decode(std::string_view bytes, const char* encoding);
std::optional<std::string> encode(std::string_view utf8, const char* encoding);

}  // namespace graft::foundation
