// Names as users give them, and as error messages show them.
#pragma once

#include <string>
#include <string_view>
#include <typeinfo>

#include <graft/export.hpp>

namespace graft::detail {

/// Returns `name`. Throws `invalid_argument` unless it is fit to be the name of a `kind`.
std::string_view checked_name(std::string_view kind, std::string_view name);

/// In double quotes, with escapes, so that it stays one piece of text in a log.
/// It is an object, so that no call can find std::quoted instead.
inline constexpr struct Quote {
  static std::string operator()(std::string_view text);
} quoted;

/// As `quoted`, without the quotes and the escapes that only those need.
GRAFT_API std::string printable(std::string_view text);

/// A type as C++ spells it, from the name in its type_info.
std::string demangled(const char* mangled);

/// The type that a `type_tag` stands for.
std::string tag_name(const std::type_info& tag);

}  // namespace graft::detail
