// Defining a function that takes the place of a library's. The engine is the first library that the
// program loads, so every call of the symbol comes here.
#pragma once

#include <graft/export.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a list of parameters.
#define GRAFT_DEFINE_SYMBOL(symbol, result, name, parameters)       \
  extern GRAFT_API result name parameters noexcept __asm__(symbol); \
  result name parameters noexcept
// NOLINTEND(bugprone-macro-parentheses)

#define GRAFT_STAND_IN(result, name, parameters) \
  GRAFT_DEFINE_SYMBOL(#name, result, own_##name, parameters)

/// In such a function, where it was called from.
#define GRAFT_CALLER __builtin_return_address(0)
