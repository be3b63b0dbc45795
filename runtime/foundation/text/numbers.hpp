// The number at the start of a text, after any spaces. The locale plays no part.
#pragma once

#include <string_view>

namespace graft::foundation {

/// Clamped, or 0 if there is none.
long long leading_integer(std::string_view utf8) noexcept;
double leading_real(std::string_view utf8);
bool leading_truth(std::string_view utf8) noexcept;

}  // namespace graft::foundation
