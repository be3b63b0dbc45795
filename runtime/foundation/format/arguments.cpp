#include "runtime/foundation/format/arguments.hpp"

#include <algorithm>

#include "runtime/foundation/format/conversions.hpp"
#include "runtime/foundation/raise.hpp"

namespace graft::foundation {

void Arguments::take_next(Passed passed, Argument& argument) noexcept {
  // NOLINTBEGIN(bugprone-branch-clone): the types differ.
  switch (passed) {
    case Passed::nothing:
      argument.integer = 0;
      break;
    case Passed::as_int:
      argument.integer = va_arg(list_, int);
      break;
    case Passed::as_long:
      argument.integer = va_arg(list_, long long);
      break;
    case Passed::as_double:
      argument.real = va_arg(list_, double);
      break;
    case Passed::as_long_double:
      argument.extended = va_arg(list_, long double);
      break;
    case Passed::as_pointer:
      argument.pointer = va_arg(list_, void*);
      break;
  }
  // NOLINTEND(bugprone-branch-clone)
}

void Arguments::take_all() {
  std::vector<Passed> all;
  for (std::string_view rest = format_; rest.contains('%');) {
    rest.remove_prefix(rest.find('%'));
    const Specifier specifier = Specifier::take(rest);
    const auto note = [&](Specifier::Position position, Passed passed) {
      if (position == Specifier::no_argument || passed == Passed::nothing) return;
      if (position == Specifier::in_turn) specifier.refuse("number all the arguments, or none");
      all.resize(std::max(all.size(), static_cast<std::size_t>(position)));
      Passed& known = all[static_cast<std::size_t>(position - 1)];
      if (known != Passed::nothing && known != passed)
        specifier.refuse("its argument is also used as another type");
      known = passed;
    };
    note(specifier.width.argument, Passed::as_int);
    note(specifier.precision.argument, Passed::as_int);
    note(specifier.position, Conversion::of(specifier).passed);
  }
  for (const Passed passed : all) {
    if (passed == Passed::nothing) {
      raise(Fault::invalid_argument, "the format skips argument {}, so its type is not known",
            numbered_.size() + 1);
    }
    take_next(passed, numbered_.emplace_back());
  }
}

}  // namespace graft::foundation
