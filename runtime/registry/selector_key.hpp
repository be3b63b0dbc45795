// Interned selectors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <graft/detail/cache_layout.hpp>
#include <graft/detail/signature.hpp>

#include "runtime/registry/intern_table.hpp"

namespace graft::detail {

/// Identifies a selector's name alone. The search and the override checks go by this.
using NameId = std::uint32_t;

/// Its text is the mangled unqualified function type, which g++ and clang spell alike.
struct Signature : Interned {
  std::string readable;
  std::size_t unqualified_length = 0;  // The length of `readable` without const and noexcept.
  Qualifiers qualifiers;
};

struct SelectorName;

/// One name with one signature. Its text is the name, and its space is the signature.
struct SelectorKey : Interned {
  [[nodiscard]] std::string_view name() const noexcept { return text; }
  [[nodiscard]] std::string_view signature() const noexcept { return get_signature().readable; }
  [[nodiscard]] std::string_view get_unqualified_signature() const noexcept {
    return signature().substr(0, get_signature().unqualified_length);
  }
  [[nodiscard]] Qualifiers get_qualifiers() const noexcept { return get_signature().qualifiers; }
  [[nodiscard]] const Signature& get_signature() const noexcept {
    return *static_cast<const Signature*>(space);
  }

  /// Notes that a method with this key has been committed. The first time, returns the key of the
  /// name's first method, if that has another signature.
  const SelectorKey* note_method() const noexcept;

  NameId name_id = 0;
  CacheKey cache_key = 0;
  SelectorName* shared_name = nullptr;
  mutable concurrent::Atomic<bool> has_method{false};
  bool is_foreign = false;  // See front_end.hpp.
};

/// The one foreign selector with that name. `language` stands in for its signature.
GRAFT_API const SelectorKey& intern_foreign_selector(std::string_view name, const char* language);

/// Any selector with that name, or null. It interns nothing.
const SelectorKey* find_selector(std::string_view name) noexcept;

}  // namespace graft::detail
