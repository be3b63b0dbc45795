#include "runtime/foundation/format/specifier.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <climits>

#include "runtime/foundation/raise.hpp"

namespace graft::foundation {
namespace {

constexpr auto flag_bits = [] {
  std::array<std::uint8_t, UCHAR_MAX + 1> bits{};
  for (std::size_t index = 0; index < flag_characters.size(); ++index)
    bits.at(static_cast<unsigned char>(flag_characters[index])) =
        static_cast<std::uint8_t>(1U << index);
  return bits;
}();

class SpecifierReader {
 public:
  SpecifierReader(std::string_view text, Specifier& result) noexcept
      : text_(text), result_(result) {}

  std::size_t read() {
    result_.position = read_position();
    for (; flag_bits[static_cast<unsigned char>(next())] != 0; ++read_)
      result_.flags |= flag_bits[static_cast<unsigned char>(next())];
    result_.width = read_amount(-1);
    if (take('.')) result_.precision = read_amount(0);
    result_.length = read_length();
    if (read_ == text_.size()) refuse("the format ends inside it; write %% for a percent sign");
    result_.conversion = text_[read_++];
    result_.text = text_.substr(0, read_);
    return read_;
  }

 private:
  [[nodiscard]] char next() const noexcept { return read_ < text_.size() ? text_[read_] : '\0'; }
  [[nodiscard]] bool is_at_digit() const noexcept { return next() >= '0' && next() <= '9'; }

  bool take(char wanted) noexcept {
    if (next() != wanted) return false;
    ++read_;
    return true;
  }

  int read_number() {
    int number = 0;
    const auto [end, failure] = std::from_chars(&text_[read_], text_.end(), number);
    read_ = static_cast<std::size_t>(end - text_.data());
    if (failure != std::errc{}) refuse("the number is too large");
    return number;
  }

  Specifier::Position read_position() {
    if (!is_at_digit()) return Specifier::in_turn;
    const std::size_t start = read_;
    const int number = read_number();
    if (!take('$')) {
      read_ = start;
      return Specifier::in_turn;
    }
    if (number < 1 || number > NL_ARGMAX)
      refuse(fmt::format("arguments are numbered from 1 to {}", NL_ARGMAX));
    return number;
  }

  Specifier::Amount read_amount(int if_absent) {
    if (take('*')) return {0, read_position()};
    return {is_at_digit() ? read_number() : if_absent, Specifier::no_argument};
  }

  Specifier::Length read_length() noexcept {
    using Length = Specifier::Length;
    if (take('h')) return take('h') ? Length::hh : Length::h;
    if (take('l')) return take('l') ? Length::ll : Length::l;
    if (take('L') || take('q')) return Length::ll;
    return take('z') || take('j') || take('t') || take('Z') ? Length::l : Length::none;
  }

  [[noreturn]] void refuse(std::string_view cause) {
    result_.text = text_.substr(0, read_);
    result_.refuse(cause);
  }

  std::string_view text_;
  std::size_t read_ = 1;
  Specifier& result_;
};

}  // namespace

Specifier Specifier::take(std::string_view& rest) {
  Specifier specifier;
  rest.remove_prefix(SpecifierReader{rest, specifier}.read());
  return specifier;
}

void Specifier::refuse(std::string_view cause) const {
  raise(Fault::invalid_argument, "cannot format {:?}: {}", text, cause);
}

}  // namespace graft::foundation
