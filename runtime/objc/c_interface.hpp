// How the functions of the C interface refuse, and how they hand memory to their callers.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <graft/concurrent/allocator.hpp>

#include "runtime/objc/records.hpp"
#include "runtime/support/errors.hpp"

namespace graft::objc {

void warn(std::string_view line) noexcept;

/// For a function of the C interface: returns what `work` does, or logs its refusal and gives zero.
template <class Work>
auto or_zero(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& refusal) {
    warn(refusal.what());
    return decltype(work())();
  }
}

template <class... Args>
[[noreturn]] void refuse(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw core::error(code, format, std::forward<Args>(args)...);
}

/// For the caller to `free`.
char* copy_text(std::string_view text);

/// For the caller to `free`, with a zero element at its end. Null if it is empty.
template <class Range, class Element = Range::value_type>
Element* copy_list(const Range& elements, unsigned* count) {
  if (count != nullptr) *count = static_cast<unsigned>(elements.size());
  if (elements.empty()) return nullptr;
  auto* copy = static_cast<Element*>(
      concurrent::detail::or_bad_alloc(std::calloc(elements.size() + 1, sizeof(Element[1]))));
  std::ranges::copy(elements, copy);
  return copy;
}

}  // namespace graft::objc
