// Bytes in an NSStringEncoding, or in the locale's encoding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/foundation/raise.hpp"

namespace graft::foundation {

/// Any value that is not named here raises.
enum class Encoding : unsigned long {  // NOLINT(performance-enum-size): as in NSString.h.
  ascii = 1,
  utf8 = 4,
  latin1 = 5,
  utf16 = 10,
  windows1252 = 12,
  utf16_big = 0x90000100,
  utf16_little = 0x94000100,
  utf32 = 0x8c000100,
  utf32_big = 0x98000100,
  utf32_little = 0x9c000100,
};

/// Null if they are not valid. A byte-order mark is dropped.
Owned from_bytes(std::string_view bytes, Encoding encoding);

/// Nothing if the encoding lacks a character. It has no byte-order mark.
std::optional<std::string> to_bytes(std::string_view utf8, Encoding encoding);

/// Raises if the thread's locale lacks a character.
std::string to_locale_bytes(std::string_view utf8);

/// A copy that ends in a zero of any encoding's width, and lasts until the thread's pool drains.
const char* autoreleased_bytes(std::string_view bytes);

}  // namespace graft::foundation
