// A plugin's type manifest, and its comparison with the host's and with other plugins'.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/error.hpp>

#include "runtime/manifest/manifest.hpp"
#include "runtime/plugins/host_modules.hpp"
#include "runtime/registry/patch_types.hpp"

namespace graft::detail {

class PluginTypes final : public PatchTypes {
 public:
  /// Reads the manifest that is embedded in the plugin's `bytes`, or else their DWARF. Throws
  /// `incompatible_plugin` if the types cannot be verified.
  PluginTypes(std::string_view bytes, std::string_view file);

  /// Throws `state_mismatch` if a shared type differs, and `incompatible_plugin` if the plugin
  /// would duplicate a variable. Call it once, before any member of PatchTypes.
  void check_against_host(std::span<const HostModule> host, std::string_view file);

  [[nodiscard]] const manifest::Manifest& get_manifest() const noexcept { return manifest_; }

  [[nodiscard]] bool has_own_types() const noexcept override { return !own_roots_.empty(); }
  [[nodiscard]] std::string compare_with_peer(const PatchTypes& peer,
                                              std::string_view peer_label) const override;
  [[nodiscard]] std::string compare_named_state(const PatchTypes& applied) const override;
  [[nodiscard]] std::string compare_state_type(const PatchTypes& applied,
                                               std::string_view type_name) const override;

 private:
  void find_own_roots(std::span<const HostModule> host);

  std::string bytes_;
  manifest::Manifest manifest_;
  // The roots that may lead to a type which the check against the host has not covered.
  std::vector<manifest::Manifest::Index> own_roots_;
};

/// Whether `path` is one of graft's own libraries, whose types the plugin ABI covers.
[[nodiscard]] bool is_graft_library(std::string_view path) noexcept;

/// Returns "the host" for an empty `library_path`, and otherwise a phrase with the library's name.
[[nodiscard]] std::string describe_host_module(std::string_view library_path);

/// `subject` is "it" for the plugin, or a result of `describe_host_module`.
[[nodiscard]] Error make_unverifiable_error(std::string_view plugin_file, std::string_view subject,
                                            const manifest::ManifestError& cause);

}  // namespace graft::detail
