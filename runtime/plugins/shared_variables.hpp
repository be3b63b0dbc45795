// Makes each mutable inline variable one object for the host and its plugins.
//
// Every symbol that a plugin defines binds to its own copy, so that its functions and constants
// stay its own. For the variables that its manifest lists, this rewrites the relocated addresses
// before any of its code runs. The dynamic loader could not do that: an executable exports no
// inline variable by default, and it cannot tell a constant with a constructor from a singleton.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/plugins/host_modules.hpp"

namespace graft::detail {

/// The variables of one mapped plugin. Use it under the loader lock.
class SharedVariables {
 public:
  /// Another patch's plugin, which may have a variable that the host lacks.
  struct Peer {
    const SharedVariables* variables;
    std::shared_ptr<const void> owner;  ///< Keeps it mapped.
  };

  /// Binds each variable of `manifest` to the host's, or else to that of the first peer that has
  /// it with the same type. `manifest` must outlive this object. Throws `incompatible_plugin`.
  void bind(const manifest::Manifest& manifest, const link_map& plugin,
            std::span<const HostModule> host, std::span<const Peer> peers, std::string_view file);

  /// Lets the other modules be unmapped. Call it once the plugin is.
  void release_bindings() noexcept { bindings_.clear(); }

  [[nodiscard]] bool has_variables() const noexcept { return !bindings_.empty(); }

  /// Returns a shared variable that was constructed after `bind`, so perhaps by the plugin's code,
  /// or an empty string. Its destructor and vtable may then be the plugin's, which must stay
  /// mapped.
  [[nodiscard]] std::string_view find_constructed_variable() const noexcept;

 private:
  struct Binding {
    std::size_t tls_module_id = 0;  // If it is not 0, the addresses are offsets in that TLS block.
    std::uintptr_t address = 0;
    std::optional<std::uintptr_t> guard_address;
    std::shared_ptr<const void> owner;  // Keeps another module's variable mapped.
    bool is_own = false;
    bool was_unconstructed = false;
  };

  static Binding locate(const manifest::VariableLocation& location, std::uintptr_t load_address,
                        std::size_t tls_module_id);
  static std::optional<Binding> find_in_host(const manifest::Manifest::Entry& variable,
                                             std::span<const HostModule> host);
  static std::optional<Binding> find_exported(const manifest::Manifest::Entry& variable);
  [[nodiscard]] std::optional<Binding> find_in_peers(manifest::Manifest::Index variable,
                                                     std::span<const Peer> peers) const;
  static void reconcile_guards(std::string_view symbol, const Binding& own, Binding& shared,
                               std::string_view file);
  void rewrite_relocations(const link_map& plugin, std::string_view file) const;

  const manifest::Manifest* manifest_ = nullptr;
  std::map<std::string_view, Binding> bindings_;  // By symbol.
};

}  // namespace graft::detail
