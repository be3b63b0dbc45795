// The result of one pass over a module's DWARF: its types by qualified name, and its variables and
// functions by address.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/manifest/die.hpp"

namespace graft::manifest {

/// A namespace, class or enumeration, in all translation units.
struct NamedScope {
  struct Definition {
    Die die;
    bool is_debug_mode;  ///< It is in libstdc++'s namespace for _GLIBCXX_DEBUG.
  };

  std::string_view name;  ///< Qualified and canonical.
  bool is_library = false;
  std::vector<Definition> definitions;  ///< Empty for a namespace or an incomplete type.
  std::unordered_map<std::string_view, NamedScope*> children;  ///< By the compiler's spelling.
};

class DebugIndex {
 public:
  struct Variable {
    Die die;
    bool is_external;  ///< It has external linkage, or is a static in a function that has.
  };

  /// `dwarf` is null for a module with no debug information. Only the functions that start at one
  /// of `function_addresses` are indexed.
  DebugIndex(Dwarf* dwarf, const std::unordered_set<std::uint64_t>& function_addresses);

  /// Null for a class or enumeration that has no name, not even from a typedef.
  [[nodiscard]] const NamedScope* find_scope(Die type) const;
  [[nodiscard]] const NamedScope* find_scope(const std::string& canonical_name) const;

  /// Returns `type`, or its definition from another translation unit if it is only declared.
  [[nodiscard]] Die find_definition(Die type) const;

  /// Null if there is none.
  [[nodiscard]] const Variable* find_variable(std::uint64_t address, bool is_thread_local) const;
  [[nodiscard]] Die find_function(std::uint64_t address) const;

  [[nodiscard]] const std::unordered_map<std::string, NamedScope>& get_scopes() const noexcept {
    return scopes_;
  }

 private:
  struct Context {
    NamedScope* scope;
    bool is_debug_mode = false;
    bool is_in_external_function = false;
  };

  void index_children(Die parent, const Context& context);
  void index_namespace(Die die, Context context);
  void index_type(Die die, std::string_view name, Context context);
  void index_typedef(Die die, const Context& context);
  void index_function(Die die);
  void index_variable(Die die, const Context& context);
  NamedScope& intern_scope(std::string name);
  NamedScope& intern_child(NamedScope& parent, std::string_view name);

  const std::unordered_set<std::uint64_t>* function_addresses_;
  std::unordered_map<std::string, NamedScope> scopes_;
  NamedScope* local_scope_;
  std::unordered_map<const void*, NamedScope*> scopes_by_die_;
  std::unordered_map<std::uint64_t, Variable> variables_;
  std::unordered_map<std::uint64_t, Variable> thread_local_variables_;
  std::unordered_map<std::uint64_t, Die> functions_;
};

}  // namespace graft::manifest
