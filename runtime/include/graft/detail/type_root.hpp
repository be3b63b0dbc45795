// Marks the types that a module shares through graft, so that its type manifest describes them.
// runtime/manifest/extract.cpp finds these declarations by name.
#pragma once

#include <graft/export.hpp>

/// Does nothing. A module that imports it has marked types, which shows even after `strip`.
extern "C" GRAFT_API void graft_require_type_manifest() noexcept;

namespace graft::detail {

// NOLINTNEXTLINE(performance-enum-size): g++ prints a one-byte enumerator as a character.
enum class TypeRole : int { signature = 1, state_type = 2, named_state = 3 };

/// It has no visibility attribute, so it shows whether the module exports its inline variables.
/// It is not inline itself, since g++'s STB_GNU_UNIQUE binding would keep dlclose from unloading.
[[gnu::weak]] char visibility_probe = 0;  // NOLINT(misc-definitions-in-headers)

/// Its debug information includes T's, at every optimisation level.
template <TypeRole Role, class T>
struct TypeRoot {
  T* type;
  void (*anchor)() noexcept;
  const char* probe;
};

template <TypeRole Role, class T>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): clang spells the substituted Role as a cast.
GRAFT_LOCAL inline constexpr TypeRoot<Role, T> type_root{nullptr, &graft_require_type_manifest,
                                                         &visibility_probe};

template <TypeRole Role, class T>
GRAFT_LOCAL inline void mark_type_root() noexcept {
  asm volatile("" : : "r"(&type_root<Role, T>));  // Keeps the variable from being optimised out.
}

}  // namespace graft::detail
