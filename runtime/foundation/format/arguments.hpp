// A format's arguments, in turn or by number.
#pragma once

#include <cstdarg>
#include <string_view>
#include <vector>

#include "runtime/foundation/format/specifier.hpp"

namespace graft::foundation {

union Argument {
  long long integer;
  double real;
  long double extended;
  void* pointer;
};

class Arguments {
 public:
  Arguments(std::string_view format, std::va_list list) noexcept : format_(format) {
    va_copy(list_, list);
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() { va_end(list_); }

  /// Raises if the format numbers only some arguments, skips one, or uses one as two types.
  void take(Specifier::Position position, Passed passed, Argument& argument) {
    if (position == Specifier::in_turn || passed == Passed::nothing) [[likely]] {
      take_next(passed, argument);
    } else {
      if (numbered_.empty()) take_all();
      argument = numbered_[static_cast<std::size_t>(position - 1)];
    }
  }

 private:
  void take_next(Passed passed, Argument& argument) noexcept;
  void take_all();

  std::string_view format_;
  std::va_list list_;
  std::vector<Argument> numbered_;
};

}  // namespace graft::foundation
