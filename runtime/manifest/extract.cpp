#include "runtime/manifest/extract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "runtime/manifest/debug_index.hpp"
#include "runtime/manifest/manifest.hpp"
#include "runtime/manifest/type_collector.hpp"
#include "runtime/manifest/type_name.hpp"

namespace graft::manifest {
namespace {

// These are declared in <graft/detail/type_root.hpp>.
constexpr std::string_view root_symbol_prefix = "_ZN5graft6detail9type_rootI";
constexpr std::string_view root_type_prefix = "graft::detail::TypeRoot<";
constexpr std::string_view anchor_symbol = "graft_require_type_manifest";
constexpr std::string_view visibility_probe_symbol = "_ZN5graft6detail16visibility_probeE";

bool starts_with_any(std::string_view name,
                     std::initializer_list<std::string_view> prefixes) noexcept {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// False for the symbols of graft, the sanitizers, the Objective-C ABI and the C++ library.
bool is_user_symbol(std::string_view name) noexcept {
  return !starts_with_any(name, {"__", ".", "_ZT", "_Zn", "_Zd", "_ZSt", "_ZNSt", "_ZNKSt",
                                 "_ZN5graft", "_ZNK5graft", "_ZNR5graft", "graft_"});
}

bool is_variable(const Symbol& symbol) noexcept {
  return symbol.is_defined && (symbol.type == STT_OBJECT || symbol.type == STT_TLS);
}

/// Whether the variable is inline, a static in an inline function, or part of a template. g++'s
/// link-time optimisation gives these the binding of an ordinary variable.
bool has_vague_linkage(const Symbol& symbol, const DebugIndex::Variable* variable) {
  if (symbol.binding != STB_GLOBAL) return symbol.binding != STB_LOCAL;
  return symbol.name.starts_with("_ZZ") || demangle_symbol(symbol.name).contains('<') ||
         (variable != nullptr &&
          dwarf_hasattr_integrate(variable->die.get_handle(), DW_AT_inline) != 0);
}

/// A plugin has its own copy of an inline function, so it imports only the others.
bool is_importable(const Symbol& symbol) noexcept {
  return symbol.is_defined && symbol.binding == STB_GLOBAL && is_user_symbol(symbol.name);
}

std::unordered_set<std::uint64_t> find_exported_functions(const std::vector<Symbol>& symbols) {
  std::unordered_set<std::uint64_t> addresses;
  for (const Symbol& symbol : symbols) {
    if (symbol.type == STT_FUNC && is_importable(symbol)) addresses.insert(symbol.address);
  }
  return addresses;
}

bool is_const_type(Die type) noexcept {
  for (int depth = 0; depth < 1024; ++depth, type = type.get_type()) {
    const int tag = type.get_tag();
    if (tag != DW_TAG_typedef && tag != DW_TAG_volatile_type && tag != DW_TAG_array_type)
      return tag == DW_TAG_const_type;
  }
  return false;
}

/// Whether a const variable of this type gives access to a mutable object, as the reference in
/// `static Registry& instance = *new Registry;` does.
bool points_to_mutable(Die type) noexcept {
  type = strip_aliases(type);
  if (type.get_tag() == DW_TAG_pointer_type || type.get_tag() == DW_TAG_reference_type) {
    return !is_const_type(type.get_type()) &&
           strip_aliases(type.get_type()).get_tag() != DW_TAG_subroutine_type;
  }
  if (!starts_with_any(type.get_name(), {"unique_ptr<", "shared_ptr<", "Ref<"})) return false;
  for (const Die& child : type.get_children()) {
    if (child.get_tag() == DW_TAG_template_type_parameter) return !is_const_type(child.get_type());
  }
  return true;
}

bool is_mutable_type(Die type) noexcept {
  return points_to_mutable(type) ||
         (!is_const_type(type) && strip_aliases(type).get_tag() != DW_TAG_reference_type);
}

class Extractor {
 public:
  explicit Extractor(const ElfModule& module)
      : module_(&module),
        symbols_(module.read_symbols()),
        dynamic_symbols_(module.read_dynamic_symbols()),
        exported_functions_(find_exported_functions(dynamic_symbols_)),
        index_(module.get_dwarf(), exported_functions_),
        collector_(index_) {
    for (const Symbol& symbol : symbols_) {
      if (symbol.name.starts_with("_ZGV")) guards_.emplace(symbol.name, symbol.address);
    }
    const bool is_symbolic = module.is_symbolic();
    for (const Symbol& symbol : dynamic_symbols_) {
      if (!is_symbolic && is_variable(symbol)) rebindable_variables_.insert(symbol.name);
    }
  }

  std::string run() && {
    add_marked_roots();
    for (const Symbol& symbol : symbols_) {
      if (!is_variable(symbol)) continue;
      if (symbol.name.starts_with("_ZTS")) {
        add_type_info_root(symbol);
      } else {
        add_variable_root(symbol);
      }
    }
    bool imports_from_host = false;
    for (const Symbol& symbol : dynamic_symbols_) {
      if (is_importable(symbol)) add_symbol_root(symbol);
      // The type_info of a class with a key function is in the module that defines the function.
      if (!symbol.is_defined && symbol.name.starts_with("_ZTI")) add_type_info_root(symbol);
      if (module_->is_shared_library() && !symbol.is_defined && symbol.binding == STB_GLOBAL &&
          is_user_symbol(symbol.name) &&
          (!symbol.has_version ||
           symbol.name.starts_with("_Z"))) {  // The C library's have versions.
        collector_.add_root(make_root(EntryKind::imported, symbol.name), Die{});
        imports_from_host = true;
      }
    }
    add_unmarked_types(imports_from_host);
    const bool hides_variables =
        !rebindable_variables_.contains(visibility_probe_symbol) &&
        std::ranges::contains(symbols_, visibility_probe_symbol, &Symbol::name);
    return serialize(std::move(collector_).collect_entries(), hides_variables);
  }

 private:
  static EntrySpec make_root(EntryKind kind, std::string_view name) {
    EntrySpec root;
    root.kind = kind;
    root.name = name;
    return root;
  }

  [[noreturn]] static void throw_missing_debug_information(std::string_view subject) {
    throw ManifestError{fmt::format(
        "has no type manifest or debug information for {}; compile and link it with the flags of "
        "graft's CMake target or pkg-config file, put no -g0 or -g1 after them, and strip it only "
        "after linking",
        subject)};
  }

  [[nodiscard]] const DebugIndex::Variable* find_variable(const Symbol& symbol) const {
    return index_.find_variable(symbol.address, symbol.type == STT_TLS);
  }

  /// Splits `graft::detail::TypeRoot<1, long(Order)>` into the root's kind and name.
  static std::optional<EntrySpec> parse_root_name(std::string_view name, std::string_view prefix) {
    if (!name.starts_with(prefix) || name.size() < prefix.size() + sizeof "1, >") return {};
    name.remove_prefix(prefix.size());
    if (name.front() < '1' || name.front() > '3') return {};
    return make_root(static_cast<EntryKind>(name.front() - '0'),
                     make_root_name(name.substr(3, name.size() - 4)));
  }

  /// Throws if a marked type has no debug information. Returns whether any symbol marks one.
  [[nodiscard]] bool check_root_symbols() const {
    bool has_root_symbol = false;
    for (const Symbol& symbol : symbols_) {
      if (!symbol.name.starts_with(root_symbol_prefix)) continue;
      has_root_symbol = true;
      const DebugIndex::Variable* variable = find_variable(symbol);
      if (variable != nullptr && strip_aliases(variable->die.get_type()).is_class()) continue;
      const auto root = parse_root_name(canonicalize_type_name(demangle_symbol(symbol.name)),
                                        "graft::detail::type_root<");
      throw_missing_debug_information(root ? root->name : symbol.name);
    }
    return has_root_symbol;
  }

  /// Adds the types that graft's headers have marked with `mark_type_root`.
  void add_marked_roots() {
    const bool has_root_symbol = check_root_symbols();
    bool has_root = false;
    for (const auto& [name, scope] : index_.get_scopes()) {
      const auto root = parse_root_name(name, root_type_prefix);
      if (!root) continue;
      if (root->kind == EntryKind::named_state) named_state_types_.insert(root->name);
      for (const NamedScope::Definition& definition : scope.definitions) {
        for (const Die& member : definition.die.get_children()) {
          if (!is_data_member(member) || member.get_name() != "type") continue;
          collector_.add_root(*root, strip_aliases(member.get_type()).get_type());
          has_root = true;
        }
      }
    }
    if (!has_root && (has_root_symbol ||
                      std::ranges::contains(dynamic_symbols_, anchor_symbol, &Symbol::name))) {
      throw_missing_debug_information("its types");
    }
  }

  /// Adds every class that derives from graft::Object as a root, since a cast can reach it. With
  /// `adds_all_types` it adds the others too: the compilers do not describe the functions that a
  /// module imports, so only the exporter's manifest says which types those use.
  void add_unmarked_types(bool adds_all_types) {
    for (const auto& [name, scope] : index_.get_scopes()) {
      if (scope.is_library || scope.definitions.empty()) continue;
      const Die type = scope.definitions.front().die;
      if (derives_from(type, "graft::Object"))
        collector_.add_root(make_root(EntryKind::state_type, make_root_name(name)), type);
      if (adds_all_types && !is_internal_name(name)) collector_.add_type(scope);
    }
  }

  [[nodiscard]] bool derives_from(Die type, std::string_view base_name, int depth = 0) const {
    bool is_derived = false;
    for (const Die& child : index_.find_definition(type).get_children()) {
      if (is_derived || child.get_tag() != DW_TAG_inheritance || depth == 1024) continue;
      const Die base = strip_aliases(child.get_type());
      const NamedScope* scope = index_.find_scope(base);
      is_derived = (scope != nullptr && scope->name == base_name) ||
                   derives_from(base, base_name, depth + 1);
    }
    return is_derived;
  }

  /// Every polymorphic class has a type_info, so only an exception's shows that it is shared.
  void add_type_info_root(const Symbol& symbol) {
    const std::string_view prefix =
        symbol.name.starts_with("_ZTS") ? "typeinfo name for " : "typeinfo for ";
    std::string name = demangle_symbol(symbol.name);
    if (!name.starts_with(prefix)) return;
    name = canonicalize_type_name(std::string_view{name}.substr(prefix.size()));
    if (name.ends_with('*')) name.pop_back();
    // Declaring named state takes its typeid, which shares it with no other patch.
    if (named_state_types_.contains(name)) return;
    const NamedScope* scope = index_.find_scope(name);
    if (scope == nullptr || scope->definitions.empty() || is_internal_name(name)) return;
    const Die type = scope->definitions.front().die;
    if (!collector_.get_traits(type).is_polymorphic ||
        (!scope->is_library && derives_from(type, "std::exception"))) {
      collector_.add_root(make_root(EntryKind::type_info, name), type);
    }
  }

  void add_symbol_root(const Symbol& symbol) {
    Die type;
    if (symbol.type == STT_FUNC) {
      // An optimised definition may lack parameters that its declaration has.
      type = index_.find_function(symbol.address);
      for (int depth = 0; depth < 4 && type.get_origin(); ++depth) type = type.get_origin();
    } else if (const DebugIndex::Variable* variable = find_variable(symbol)) {
      type = variable->die.get_type();
    }
    if (type) collector_.add_root(make_root(EntryKind::exported, symbol.name), type);
  }

  /// Adds a mutable inline variable. The linker makes one with hidden visibility local, and then it
  /// cannot be told from other variables with external linkage, so those are added too.
  void add_variable_root(const Symbol& symbol) {
    const bool is_thread_local = symbol.type == STT_TLS;
    if (!is_thread_local && !module_->is_writable(symbol.address)) return;
    // The ABI's own variables, those of Objective-C and of the sanitizers, and graft's.
    if (starts_with_any(symbol.name, {"_ZG", "_ZT", "DW.ref.", ".", "__", "_ZN5graft6detail",
                                      "_ZZN5graft6detail", "_ZN5graft10concurrent"})) {
      return;
    }
    const DebugIndex::Variable* variable = find_variable(symbol);
    const bool is_hidden =
        symbol.binding == STB_LOCAL && variable != nullptr && variable->is_external;
    if (!is_hidden && !has_vague_linkage(symbol, variable)) return;
    const Die type = variable != nullptr ? variable->die.get_type() : Die{};
    if (!is_mutable_type(type)) return;

    EntrySpec root = make_root(EntryKind::variable, symbol.name);
    if (type) append_property(root.properties, {"", "type", collector_.spell_type(type)});
    const auto guard = guards_.find(get_guard_symbol(symbol.name));
    root.location = {
        .address = symbol.address,
        .guard_address = guard != guards_.end() ? guard->second : 0,
        .has_guard = static_cast<std::uint8_t>(guard != guards_.end()),
        .is_thread_local = static_cast<std::uint8_t>(is_thread_local),
        .is_rebindable = static_cast<std::uint8_t>(rebindable_variables_.contains(symbol.name))};
    collector_.add_root(std::move(root), type);
  }

  const ElfModule* module_;
  std::vector<Symbol> symbols_;
  std::vector<Symbol> dynamic_symbols_;
  std::unordered_set<std::uint64_t> exported_functions_;
  DebugIndex index_;
  TypeCollector collector_;
  std::unordered_map<std::string_view, std::uint64_t> guards_;
  std::unordered_set<std::string_view> rebindable_variables_;
  std::unordered_set<std::string> named_state_types_;
};

}  // namespace

std::string extract_manifest(const ElfModule& module) { return Extractor{module}.run(); }

std::string read_manifest(const ElfModule& module) {
  const auto embedded = find_embedded(module.get_bytes());
  return embedded ? std::string{Manifest{*embedded}.get_bytes()} : extract_manifest(module);
}

}  // namespace graft::manifest
