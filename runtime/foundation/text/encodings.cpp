#include "runtime/foundation/text/encodings.hpp"

#include <langinfo.h>

#include <algorithm>
#include <bit>

#include "runtime/foundation/text/stored_text.hpp"
#include "runtime/foundation/text/unicode.hpp"

namespace graft::foundation {
namespace {

/// ICU's name for the encoding of `bytes`, which may start with a byte-order mark.
const char* name_of(Encoding encoding, std::string_view bytes = {}) {
  using namespace std::string_view_literals;
  const auto is_big = [bytes](std::string_view big_mark, std::string_view little_mark) {
    return std::endian::native == std::endian::big ? !bytes.starts_with(little_mark)
                                                   : bytes.starts_with(big_mark);
  };
  switch (encoding) {
    case Encoding::ascii:
      return "US-ASCII";
    case Encoding::utf8:
      return "UTF-8";
    case Encoding::latin1:
      return "ISO-8859-1";
    case Encoding::windows1252:
      return "windows-1252";
    case Encoding::utf16:
      return name_of(is_big("\xfe\xff", "\xff\xfe") ? Encoding::utf16_big : Encoding::utf16_little);
    case Encoding::utf16_big:
      return "UTF-16BE";
    case Encoding::utf16_little:
      return "UTF-16LE";
    case Encoding::utf32:
      return name_of(is_big("\0\0\xfe\xff"sv, "\xff\xfe\0\0"sv) ? Encoding::utf32_big
                                                                : Encoding::utf32_little);
    case Encoding::utf32_big:
      return "UTF-32BE";
    case Encoding::utf32_little:
      return "UTF-32LE";
  }
  raise(Fault::invalid_argument, "{} is not an encoding that NSString.h names",
        static_cast<unsigned long>(encoding));
}

}  // namespace

Owned from_bytes(std::string_view bytes, Encoding encoding) {
  if (encoding == Encoding::utf8) [[likely]]
    return from_utf8(without_byte_order_mark(bytes));
  const auto utf8 = decode(bytes, name_of(encoding, bytes));
  return utf8 ? from_bytes(*utf8, Encoding::utf8) : nullptr;
}

std::optional<std::string> to_bytes(std::string_view utf8, Encoding encoding) {
  return encode(utf8, name_of(encoding));
}

std::string to_locale_bytes(std::string_view utf8) {
  const char* encoding = nl_langinfo(CODESET);  // NOLINT(concurrency-mt-unsafe): glibc's is safe.
  if (auto bytes = encode(utf8, encoding)) return std::move(*bytes);
  raise(Fault::conversion,
        "the locale's encoding, {}, lacks a character of this string; use UTF8String, or "
        "setlocale first",
        encoding);
}

const char* autoreleased_bytes(std::string_view bytes) {
  // No program sees this object, so it need not hold ASCII.
  Owned holder = StoredText::allocate(Width::ascii, bytes.size() + sizeof(char32_t));
  auto* copy = static_cast<char*>(StoredText::of(autoreleased(std::move(holder))).units());
  std::ranges::copy(bytes, copy);
  return copy;
}

}  // namespace graft::foundation
