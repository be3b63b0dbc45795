// One conversion of a format, from its `%` to its conversion character.
#pragma once

#include <cstdint>
#include <string_view>

namespace graft::foundation {

/// All that the C library gives a meaning after a `%`.
inline constexpr std::string_view flag_characters = "-0+ #'I";
inline constexpr std::string_view syntax_characters = "0123456789$*.hlqLjzZt";
inline constexpr std::string_view standard_conversions = "diuoxXbBfFeEgGaAcCsSpmn%";

/// How an argument is passed.
enum class Passed : std::uint8_t {
  nothing,
  as_int,
  as_long,
  as_double,
  as_long_double,
  as_pointer
};

struct Specifier {
  /// A bit each, in the order of `flag_characters`.
  enum Flag : std::uint8_t { left = 1, zero = 2, plus = 4, alternate = 16 };
  enum class Length : std::uint8_t { none, hh, h, l, ll };

  /// An argument's number, from 1.
  using Position = int;
  static constexpr Position in_turn = 0;
  static constexpr Position no_argument = -1;

  struct Amount {
    int value = -1;
    Position argument = no_argument;
  };

  /// Takes one from the start of `rest`, which is its `%`. Raises if it is malformed.
  static Specifier take(std::string_view& rest);

  [[nodiscard]] bool has(Flag flag) const noexcept { return (flags & flag) != 0; }
  [[nodiscard]] Passed integer_is_passed() const noexcept {
    return length >= Length::l ? Passed::as_long : Passed::as_int;
  }

  [[noreturn]] void refuse(std::string_view cause) const;

  std::string_view text;
  Position position = in_turn;
  Amount width;
  Amount precision;
  unsigned flags = 0;
  Length length = Length::none;
  char conversion = '\0';
};

}  // namespace graft::foundation
