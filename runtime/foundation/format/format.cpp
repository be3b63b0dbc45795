#include "runtime/foundation/format/format.hpp"

#include <cerrno>
#include <climits>
#include <vector>

#include "runtime/foundation/format/arguments.hpp"
#include "runtime/foundation/format/conversions.hpp"
#include "runtime/foundation/format/standard.hpp"
#include "runtime/foundation/text/contents.hpp"
#include "runtime/foundation/text/unicode.hpp"

namespace graft::foundation {
namespace {

/// UTF-8, but for long strings, which are kept as they are and copied once at the end.
class Output {
 public:
  Bytes& bytes() noexcept { return bytes_; }

  void append_spaces(std::size_t count) {
    bytes_.resize(bytes_.size() + count);
    std::fill_n(bytes_.end() - count, count, ' ');
  }

  void append(id string, Text text) {
    constexpr std::size_t longest_to_transcode = 256;
    if (text.length <= longest_to_transcode || !Contents::is_built_in(string)) {
      append_utf8(bytes_, text);
      return;
    }
    keep_bytes();
    owners_.emplace_back(objc_retain(string));
    parts_.push_back(text);
  }

  Owned finish() {
    if (parts_.empty()) return take_bytes();
    keep_bytes();
    return join(parts_);
  }

 private:
  Owned take_bytes() {
    const std::string_view all{bytes_.data(), bytes_.size()};
    Owned string = from_any_bytes(parts_.empty() ? without_byte_order_mark(all) : all);
    bytes_.clear();
    return string;
  }

  void keep_bytes() {
    owners_.push_back(take_bytes());
    parts_.push_back(StoredText::of(owners_.back().get()).text());
  }

  Bytes bytes_;
  std::vector<Owned> owners_;
  std::vector<Text> parts_;
};

void append_added(Output& out, const Specifier& specifier, Conversion conversion,
                  const Argument& argument) {
  GraftFormatValue value{};
  if (conversion.passed == Passed::as_double) {
    value.real = argument.real;
  } else if (conversion.passed == Passed::as_pointer) {
    value.pointer = argument.pointer;
  } else {
    value.integer = narrowed(argument.integer, specifier.length, true);
  }
  const GraftFormatSpecifier shown{specifier.conversion, BOOL{specifier.has(Specifier::alternate)},
                                   BOOL{specifier.has(Specifier::plus)}, specifier.precision.value};
  const auto append = [&](id string, Text text) {
    const auto width = static_cast<std::size_t>(specifier.width.value);
    const std::size_t padding = width - std::min(width, text.length);
    if (!specifier.has(Specifier::left)) out.append_spaces(padding);
    out.append(string, text);
    if (specifier.has(Specifier::left)) out.append_spaces(padding);
  };
  if (id string = conversion.formatter(value, &shown)) {
    append(string, Contents{string}.text());
  } else {
    append(nullptr, Text::of_ascii("(nil)"));
  }
}

/// Puts the arguments in place of each `*`.
void settle_amounts(Specifier& specifier, Arguments& arguments) {
  if (specifier.width.argument == Specifier::no_argument)
    specifier.width.value = std::max(specifier.width.value, 0);
  for (Specifier::Amount* amount : {&specifier.width, &specifier.precision}) {
    if (amount->argument == Specifier::no_argument) continue;
    Argument given;
    arguments.take(amount->argument, Passed::as_int, given);
    amount->value = static_cast<int>(given.integer);
  }
  specifier.precision.value = std::max(specifier.precision.value, -1);
  if (specifier.width.value == INT_MIN) specifier.refuse("the width is too large");
  if (specifier.width.value < 0) {
    specifier.width.value = -specifier.width.value;
    specifier.flags |= Specifier::left;
  }
}

}  // namespace

Owned format(id format_string, std::va_list arguments) {
  const int error_number = errno;
  const Contents contents{required(format_string, "format")};
  std::string_view rest = contents.utf8();
  Arguments all{rest, arguments};
  Output out;
  while (true) {
    const std::string_view plain = rest.substr(0, rest.find('%'));
    out.bytes().append(plain);
    rest.remove_prefix(plain.size());
    if (rest.empty()) return out.finish();

    Specifier specifier = Specifier::take(rest);
    const Conversion conversion = Conversion::of(specifier);
    settle_amounts(specifier, all);
    Argument argument;
    all.take(specifier.position, conversion.passed, argument);
    if (conversion.formatter != nullptr) {
      append_added(out, specifier, conversion, argument);
    } else {
      if (specifier.conversion == 'm') errno = error_number;
      append_standard(out.bytes(), specifier, conversion.passed, argument);
    }
  }
}

}  // namespace graft::foundation
