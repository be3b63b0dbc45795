#include "runtime/foundation/format/conversions.hpp"

#include <array>
#include <climits>

#include <graft/concurrent/atomic.hpp>

namespace graft::foundation {
namespace {

struct AddedConversion {
  concurrent::Atomic<int> argument{0};
  concurrent::Atomic<GraftFormatter> formatter{nullptr};
};

constinit std::array<AddedConversion, UCHAR_MAX + 1> added_conversions;

Conversion added_conversion(const Specifier& specifier) {
  const AddedConversion& added =
      added_conversions[static_cast<unsigned char>(specifier.conversion)];
  // Acquire pairs with GraftSetFormatter: the kind of argument is set.
  const GraftFormatter formatter = added.formatter.load(std::memory_order_acquire);
  if (formatter == nullptr) specifier.refuse("no such conversion; write %% for a percent sign");
  switch (added.argument.load(std::memory_order_relaxed)) {
    case GraftFormatTakesInteger:
      return {specifier.integer_is_passed(), formatter};
    case GraftFormatTakesDouble:
      if (specifier.length == Specifier::Length::ll) specifier.refuse("it takes a double");
      return {Passed::as_double, formatter};
    case GraftFormatTakesPointer:
      return {Passed::as_pointer, formatter};
    default:
      return {Passed::nothing, formatter};
  }
}

}  // namespace

Conversion Conversion::of(const Specifier& specifier) {
  // clang-format off
  switch (specifier.conversion) {
    case 'd': case 'i': case 'u': case 'o': case 'x': case 'X': case 'b': case 'B':
      return {specifier.integer_is_passed()};
    case 'f': case 'F': case 'e': case 'E': case 'g': case 'G': case 'a': case 'A':
      return {specifier.length == Specifier::Length::ll ? Passed::as_long_double : Passed::as_double};
    case 'c': case 'C':
      return {Passed::as_int};
    case 's': case 'S': case 'p':
      return {Passed::as_pointer};
    case 'm': case '%':
      return {Passed::nothing};
    case 'n':
      specifier.refuse("it writes to memory, and is never allowed");
    default:
      return added_conversion(specifier);
  }
  // clang-format on
}

}  // namespace graft::foundation

BOOL GraftSetFormatter(char conversion, GraftFormatArgument argument, GraftFormatter formatter) {
  using namespace graft::foundation;
  if (conversion <= ' ' || conversion > '~' || formatter == nullptr ||
      argument < GraftFormatTakesNothing || argument > GraftFormatTakesPointer) {
    return NO;
  }
  for (const std::string_view taken : {flag_characters, syntax_characters, standard_conversions}) {
    if (taken.contains(conversion)) return NO;
  }
  AddedConversion& added = added_conversions[static_cast<unsigned char>(conversion)];
  int present = 0;
  if (!added.argument.compare_exchange_strong(present, argument, std::memory_order_relaxed) &&
      present != argument) {
    return NO;
  }
  added.formatter.store(formatter, std::memory_order_release);
  return YES;
}
