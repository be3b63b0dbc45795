// One spelling for a C++ type, whether g++, clang or the demangler wrote its name.
#pragma once

#include <string>
#include <string_view>

namespace graft::manifest {

/// The scope of every type that is defined inside a function. Clang does not name the function.
inline constexpr std::string_view local_scope = "(local)";
inline constexpr std::string_view anonymous_scope = "(anonymous namespace)";

/// Turns both `vector<long int const*, 4>` and `vector<const long *, 4UL>` into
/// `vector<const long*, 4>`. It drops libstdc++'s inline namespaces `__cxx11` and `__debug`, so
/// that a container has one name in every mode of the library. Any text is safe to pass.
[[nodiscard]] std::string canonicalize_type_name(std::string_view name);

/// Returns the name of the root for a type. It has no `local_scope`, which clang leaves out of a
/// template argument.
[[nodiscard]] std::string make_root_name(std::string_view canonical_name);

/// Returns the symbol as C++ spells it, or unchanged if it is not a mangled name.
[[nodiscard]] std::string demangle_symbol(std::string_view symbol);

/// Returns the symbol of the guard variable that says whether the variable `symbol` is constructed.
[[nodiscard]] std::string get_guard_symbol(std::string_view symbol);

/// False if the compilers may still spell the type differently, as they do a lambda's.
[[nodiscard]] bool is_portable_name(std::string_view canonical_name) noexcept;

/// True if another module may use the name for an unrelated type without breaking the ODR.
[[nodiscard]] bool is_internal_name(std::string_view canonical_name) noexcept;

/// True for the standard library's types and graft's internal ones. Their private members may be
/// renamed without a change of ABI, so a manifest has only their sizes and the types they lead to.
[[nodiscard]] bool is_library_name(std::string_view canonical_name) noexcept;

}  // namespace graft::manifest
