// What each conversion character takes, and the ones that programs add.
//
// An added character's kind of argument is set once, and then its formatter is stored. So a thread
// that finds a formatter, whichever it is, takes the argument that it expects. Nothing waits.
#pragma once

#include <Foundation/GraftFormat.h>

#include "runtime/foundation/format/specifier.hpp"

namespace graft::foundation {

struct Conversion {
  /// Raises for one that is unknown or refused.
  static Conversion of(const Specifier& specifier);

  Passed passed = Passed::nothing;
  GraftFormatter formatter = nullptr;  // Null for one of the C library's.
};

}  // namespace graft::foundation
