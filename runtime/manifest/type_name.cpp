#include "runtime/manifest/type_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

namespace graft::manifest {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_digit(char character) noexcept { return character >= '0' && character <= '9'; }

bool is_word_character(char character) noexcept {
  return is_digit(character) || (character >= 'a' && character <= 'z') ||
         (character >= 'A' && character <= 'Z') || character == '_' || character == '$' ||
         static_cast<unsigned char>(character) >= 0x80;
}

/// Returns the value of a character literal's contents, such as `a`, `\n`, `\012` or `\xff`.
std::uint64_t parse_character(std::string_view text) noexcept {
  if (text.size() < 2 || text.front() != '\\')
    return text.empty() ? 0 : static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  constexpr std::string_view escapes = "abtnvfr";  // The values from 7 on.
  if (const std::size_t index = escapes.find(text.front()); index != std::string_view::npos)
    return 7 + index;
  const bool is_hexadecimal = std::string_view{"xuU"}.contains(text.front());
  std::uint64_t value = static_cast<unsigned char>(text.front());
  std::from_chars(text.data() + (is_hexadecimal ? 1 : 0), text.data() + text.size(), value,
                  is_hexadecimal ? 16 : 8);
  return value;
}

/// Rewrites a name token by token.
class Canonicalizer {
 public:
  explicit Canonicalizer(std::string_view name) noexcept : input_(name) {}

  std::string run() && {
    while (!input_.empty()) {
      // g++ names the element type of va_list "typedef __va_list_tag __va_list_tag".
      if (consume(" ") || consume("typedef __va_list_tag ")) continue;
      if (consume(anonymous_scope)) {
        output_ += anonymous_scope;
      } else if (consume("decltype(nullptr)")) {
        append_word("std::nullptr_t");
      } else if (consume("[abi:")) {
        take_through(']');
      } else if (consume("'")) {
        append_character(true);
      } else if (is_word_character(input_.front())) {
        read_word();
      } else {
        read_punctuation();
      }
    }
    return std::move(output_);
  }

 private:
  /// The template argument or function parameter that is being read at one nesting depth.
  struct Argument {
    std::size_t start;            // In `output_`.
    bool has_declarator = false;  // A qualifier now applies to a pointer or a function.
  };

  bool consume(std::string_view text) noexcept {
    if (!input_.starts_with(text)) return false;
    input_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_through(char terminator) noexcept {
    const std::string_view text = input_.substr(0, input_.find(terminator));
    input_.remove_prefix(std::min(text.size() + 1, input_.size()));
    return text;
  }

  [[nodiscard]] std::string_view peek_word() const noexcept {
    return {input_.begin(), std::ranges::find_if_not(input_, is_word_character)};
  }

  void append_word(std::string_view word) {
    if (!output_.empty() && is_word_character(output_.back())) output_ += ' ';
    output_ += word;
  }

  void read_word() {
    const std::string_view word = peek_word();
    if (is_integer_keyword(word)) {
      read_integer_type();
      return;
    }
    input_.remove_prefix(word.size());
    if (is_digit(word.front())) {
      append_literal(word.substr(0, word.find_last_not_of("uUlL") + 1));
    } else if (consume("'")) {  // The word was an encoding prefix, such as L or u8.
      append_character(false);
    } else if (word == "const" || word == "volatile") {
      append_qualifier(word);
    } else if ((word != "__cxx11" && word != "__debug") || !consume("::")) {
      append_word(word == "_Bool" ? "bool" : word);
    }
  }

  static bool is_integer_keyword(std::string_view word) noexcept {
    return std::ranges::contains(
        Words{"signed", "unsigned", "short", "long", "int", "char", "__int128"}, word);
  }

  /// Reads keywords in any order, as in `long unsigned int`.
  void read_integer_type() {
    std::string_view sign;
    std::string width;
    for (std::string_view word; is_integer_keyword(word = peek_word()); consume(" ")) {
      input_.remove_prefix(word.size());
      if (word.ends_with("signed")) {
        sign = word;
      } else if (word != "int") {
        width += width.empty() ? "" : " ";
        width += word;
      }
    }
    if (sign == "unsigned" || (!sign.empty() && width == "char")) append_word(sign);
    append_word(width.empty() ? "int" : width);
  }

  /// Moves the qualifier of `int const` to the front.
  void append_qualifier(std::string_view word) {
    const Argument& argument = arguments_.back();
    if (argument.has_declarator || argument.start == output_.size()) {
      append_word(word);
      return;
    }
    constexpr std::string_view leading_const = "const ";
    std::size_t position = argument.start;
    const std::string_view text = std::string_view{output_}.substr(position);
    if (text == "const") {
      append_word(word);
      return;
    }
    if (text.starts_with(leading_const)) position += leading_const.size();
    output_.insert(position, std::string{word} + ' ');
  }

  /// Only some compilers write a value's type before it, as in `(short)4`.
  std::string take_cast() {
    const std::size_t start = arguments_.back().start;
    if (start == output_.size() || output_[start] != '(' || output_.back() != ')') return {};
    std::string cast = output_.substr(start);
    output_.resize(start);
    return cast;
  }

  void append_literal(std::string_view text) {
    take_cast();
    append_word(text);
  }

  /// Appends a character literal as a number. Its opening quote has been consumed.
  void append_character(bool is_narrow) {
    const bool is_quote = consume("\\'");
    const std::string_view contents = take_through('\'');
    const std::uint64_t value = is_quote ? '\'' : parse_character(contents);
    const bool is_signed = take_cast() != "(unsigned char)" && is_narrow;
    append_word(is_signed ? std::to_string(int{static_cast<std::int8_t>(value)})
                          : std::to_string(value));
  }

  void read_punctuation() {
    const char character = input_.front();
    input_.remove_prefix(1);
    if (character == '-') take_cast();
    output_ += character;
    if (std::string_view{"*&(["}.contains(character)) arguments_.back().has_declarator = true;
    if (character == '<' || character == '(') {
      arguments_.push_back({output_.size()});
    } else if (character == ',') {
      output_ += ' ';
      arguments_.back() = {output_.size()};
    } else if ((character == '>' || character == ')') && arguments_.size() > 1) {
      arguments_.pop_back();
      if (character == ')' && (consume("::") || consume(" const::"))) replace_function_scope();
    }
  }

  void replace_function_scope() {
    arguments_.back().has_declarator = false;
    output_.resize(arguments_.back().start);
    output_ += local_scope;
    output_ += "::";
  }

  std::string_view input_;
  std::string output_;
  std::vector<Argument> arguments_{Argument{0}};
};

}  // namespace

std::string canonicalize_type_name(std::string_view name) { return Canonicalizer{name}.run(); }

std::string make_root_name(std::string_view canonical_name) {
  const std::string prefix = std::string{local_scope} + "::";
  return canonical_name | std::views::split(prefix) | std::views::join |
         std::ranges::to<std::string>();
}

std::string demangle_symbol(std::string_view symbol) {
  std::string terminated{symbol};
  // Without the prefix, a C name such as "f" would be taken for a type.
  if (!symbol.starts_with("_Z")) return terminated;
  const std::unique_ptr<char, void (*)(void*)> text{
      abi::__cxa_demangle(terminated.c_str(), nullptr, nullptr, nullptr), &std::free};
  return text ? text.get() : terminated;
}

std::string get_guard_symbol(std::string_view symbol) {
  if (symbol.starts_with("_Z")) return "_ZGV" + std::string{symbol.substr(2)};
  return "_ZGV" + std::to_string(symbol.size()) + std::string{symbol};
}

bool is_portable_name(std::string_view canonical_name) noexcept {
  // Local, closure and unnamed types; vector and complex types; and values of class, floating-point
  // and pointer type.
  const Words markers{local_scope, "lambda", "unnamed", "__vector", "__complex",
                      "_Complex",  "{",      "e+",      "e-",       "<(&",
                      " (&",       "<&",     " &",      "nullptr,", "nullptr>"};
  return std::ranges::none_of(markers,
                              [&](std::string_view text) { return canonical_name.contains(text); });
}

bool is_internal_name(std::string_view canonical_name) noexcept {
  return canonical_name.contains(anonymous_scope) || canonical_name.contains(local_scope);
}

bool is_library_name(std::string_view canonical_name) noexcept {
  // Each compiler's <stddef.h> gives the members of max_align_t other names.
  const Words prefixes{
      "std::", "__gnu_", "__cxxabiv1::", "max_align_t", "graft::detail::", "graft::concurrent::"};
  return std::ranges::any_of(
      prefixes, [&](std::string_view prefix) { return canonical_name.starts_with(prefix); });
}

}  // namespace graft::manifest
