// A view of characters, each of which is one unit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

namespace graft::foundation {

/// The bytes in a unit. It is a word, since the copy of a Text would wait for a narrower store.
enum class Width : std::size_t { ascii = 1, bmp = 2, full = 4 };  // NOLINT(performance-enum-size)

constexpr std::size_t size_of(Width width) noexcept { return std::to_underlying(width); }

/// Calls `work` with `units` as a pointer to their type.
template <class Work>
decltype(auto) with_units(void* units, Width width, Work work) {
  if (width == Width::ascii) return work(static_cast<unsigned char*>(units));
  if (width == Width::bmp) return work(static_cast<char16_t*>(units));
  return work(static_cast<char32_t*>(units));
}

struct Text {
  static Text of_ascii(std::string_view ascii) noexcept {
    return {ascii.data(), ascii.size(), Width::ascii};
  }

  /// Calls `work` with a span of the units.
  template <class Work>
  decltype(auto) visit(Work work) const {
    return with_units(const_cast<void*>(units), width,
                      [&](const auto* first) { return work(std::span{first, length}); });
  }

  [[nodiscard]] std::string_view bytes() const noexcept {
    return {static_cast<const char*>(units), length * size_of(width)};
  }

  /// These two raise if they reach beyond the end.
  [[nodiscard]] Text slice(std::size_t start, std::size_t count) const {
    require_range(start, count, length);
    return {static_cast<const char*>(units) + (start * size_of(width)), count, width};
  }
  [[nodiscard]] char32_t at(std::size_t index) const {
    if (index >= length) [[unlikely]]
      raise_beyond(index, length);
    return visit([index](auto all) -> char32_t { return all[index]; });
  }

  /// The narrowest that holds all of its characters.
  [[nodiscard]] Width least_width() const noexcept;

  /// `to` has room for them all, in a width that holds them.
  void copy_to(void* to, Width width_there) const noexcept {
    if (width_there != width) {
      convert_to(to, width_there);
    } else if (length != 0) {
      std::memcpy(to, units, bytes().size());
    }
  }

  static void require_range(std::size_t start, std::size_t count, std::size_t length) {
    if (start > length) raise_beyond(start, length);
    if (count > length - start) raise_beyond(start, count, length);
  }
  [[noreturn]] static void raise_beyond(std::size_t index, std::size_t length);
  [[noreturn]] static void raise_beyond(std::size_t start, std::size_t count, std::size_t length);

  const void* units = nullptr;
  std::size_t length = 0;
  Width width = Width::ascii;

 private:
  void convert_to(void* to, Width width_there) const noexcept;
};

struct Matching {
  bool folds_case = false;
  bool is_backwards = false;
  bool is_anchored = false;
};

/// Negative, zero or positive, by code point.
int compare(Text one, Text other, bool folds_case);

/// Not a std::optional, which g++ copies through memory at each return.
inline constexpr std::size_t not_found = SIZE_MAX;

/// The index of `part`, in time linear in both lengths. An empty one is never found.
std::size_t find(const Text& whole, const Text& part, Matching matching);

}  // namespace graft::foundation
