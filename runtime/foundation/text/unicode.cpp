#include "runtime/foundation/text/unicode.hpp"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstring>

#include "runtime/foundation/text/stored_text.hpp"

namespace graft::foundation {
namespace {

std::span<const std::uint8_t> as_octets(std::string_view bytes) noexcept {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

/// Negative for what is not valid.
inline UChar32 next_character(std::span<const std::uint8_t> bytes, std::size_t& index) noexcept {
  UChar32 character = 0;
  const std::uint8_t* first = bytes.data();
  U8_NEXT(first, index, bytes.size(), character);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's.
  return character;
}

/// These loops have no branch, so that they are vectorised.
Width width_if_valid(std::span<const std::uint8_t> bytes) noexcept {
  std::uint8_t highest = 0;
  for (const std::uint8_t byte : bytes) highest = std::max(highest, byte);
  if (U8_IS_SINGLE(highest)) return Width::ascii;
  return U8_COUNT_TRAIL_BYTES_UNSAFE(highest) < 3 ? Width::bmp : Width::full;
}

std::size_t length_if_valid(std::span<const std::uint8_t> bytes) noexcept {
  constexpr std::size_t block = 240;  // Its count fits a byte.
  std::size_t trailing = 0;
  for (std::size_t start = 0; start < bytes.size(); start += block) {
    std::uint8_t count = 0;
    for (const std::uint8_t byte : bytes.subspan(start, std::min(block, bytes.size() - start)))
      count = static_cast<std::uint8_t>(count + static_cast<int>(U8_IS_TRAIL(byte)));
    trailing += count;
  }
  return bytes.size() - trailing;
}

/// For a few words, which take less time than a vectorised loop's start and end.
bool is_brief_ascii(std::string_view bytes) noexcept {
  std::uint64_t word = 0;
  if (bytes.size() < sizeof word || bytes.size() > 8 * sizeof word) return false;
  const auto is_ascii_at = [&](std::size_t start) {
    std::memcpy(&word, &bytes[start], sizeof word);
    return (word & 0x8080'8080'8080'8080) == 0;
  };
  const std::size_t last = bytes.size() - sizeof word;
  std::size_t start = 0;
  while (start < last && is_ascii_at(start)) start += sizeof word;
  return start >= last && is_ascii_at(last);
}

[[gnu::noinline]] Owned from_utf8_in_full(std::string_view bytes) {
  const auto octets = as_octets(bytes);
  const Width width = width_if_valid(octets);
  if (width == Width::ascii) return copy_of(Text::of_ascii(bytes));
  // Each character that is written has used up a byte that does not trail, so there is room.
  Owned string = StoredText::allocate(width, length_if_valid(octets));
  const bool is_valid =
      with_units(StoredText::of(string.get()).units(), width, [octets]<class Unit>(Unit* out) {
        for (std::size_t index = 0; index < octets.size();) {
          const UChar32 character = next_character(octets, index);
          if (character < 0) return false;
          *out++ = static_cast<Unit>(character);
        }
        return true;
      });
  return is_valid ? std::move(string) : nullptr;
}

icu::StringPiece for_icu(std::string_view bytes) {
  constexpr std::size_t longest = std::size_t{1} << 28U;
  if (bytes.size() > longest) {
    raise(Fault::range, "{} bytes are more than the {} that can be converted; use UTF-8",
          bytes.size(), longest);
  }
  return bytes;
}

/// It stops at the first fault.
icu::LocalUConverterPointer open_converter(const char* encoding) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter{ucnv_open(encoding, &status)};
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  // ICU's own UCNV_FROM_U_CALLBACK_STOP drops invisible characters. This leaves the fault standing.
  const auto stop = [](const void*, UConverterFromUnicodeArgs*, const UChar*, std::int32_t, UChar32,
                       UConverterCallbackReason, UErrorCode*) {};
  ucnv_setFromUCallBack(converter.getAlias(), stop, nullptr, nullptr, nullptr, &status);
  if (status > U_ZERO_ERROR) {
    raise(Fault::conversion, "cannot convert the encoding {}: {}", encoding, u_errorName(status));
  }
  return converter;
}

}  // namespace

Owned from_utf8(std::string_view bytes) {
  return is_brief_ascii(bytes) ? copy_of(Text::of_ascii(bytes)) : from_utf8_in_full(bytes);
}

Owned from_any_bytes(std::string_view bytes) {
  if (Owned string = from_utf8(bytes)) return string;
  std::string mended;
  for (std::size_t index = 0; index < bytes.size();) {
    const std::size_t start = index;
    const bool is_valid = next_character(as_octets(bytes), index) >= 0;
    mended += is_valid ? bytes.substr(start, index - start) : "\uFFFD";
  }
  return from_utf8(mended);
}

Owned from_characters(std::span<const char32_t> characters) {
  unsigned faults = 0;
  for (const char32_t value : characters) faults |= unsigned{!is_character(value)};
  return faults == 0 ? copy_of({characters.data(), characters.size(), Width::full}) : nullptr;
}

std::size_t utf8_size(Text text) noexcept {
  if (text.width == Width::ascii) return text.length;
  return text.visit([](auto all) {
    std::size_t size = all.size();
    for (const char32_t unit : all)
      size += unsigned{unit >= 0x80} + unsigned{unit >= 0x800} + unsigned{unit >= 0x10000};
    return size;
  });
}

void write_utf8(Text text, char* out) noexcept {
  if (text.width == Width::ascii) {
    text.copy_to(out, Width::ascii);
    return;
  }
  text.visit([octets = reinterpret_cast<std::uint8_t*>(out)](auto all) {
    std::size_t index = 0;
    for (const std::uint32_t character : all) U8_APPEND_UNSAFE(octets, index, character);
  });
}

std::optional<std::string> decode(std::string_view bytes, const char* encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::StringPiece piece = for_icu(bytes);
  const icu::UnicodeString text{piece.data(), piece.size(), open_converter(encoding).getAlias(),
                                status};
  if (status > U_ZERO_ERROR) return std::nullopt;
  std::string utf8;
  return std::move(text.toUTF8String(utf8));
}

std::optional<std::string> encode(std::string_view utf8, const char* encoding) {
  const auto text = icu::UnicodeString::fromUTF8(for_icu(utf8));
  const auto converter = open_converter(encoding);
  const std::int32_t room =
      UCNV_GET_MAX_BYTES_FOR_STRING(text.length(), ucnv_getMaxCharSize(converter.getAlias()));
  std::string bytes(static_cast<std::size_t>(room), '\0');
  UErrorCode status = U_ZERO_ERROR;
  const std::int32_t size = text.extract(bytes.data(), room, converter.getAlias(), status);
  if (status > U_ZERO_ERROR) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(size));
  return bytes;
}

}  // namespace graft::foundation
