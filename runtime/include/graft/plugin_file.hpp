// What a plugin's file says about itself.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/detail/plugin_abi.hpp>
#include <graft/export.hpp>

namespace graft {

/// The ABI of the plugins that this graft builds and loads.
inline constexpr std::uint32_t plugin_abi = GRAFT_PLUGIN_ABI;

/// The `foreign_symbol` of Objective-C.
inline constexpr std::string_view objc_plugin_symbol = "__objc_load";

/// For a plugin of another ABI, only `abi`, `bytes` and `incompatibility` are set.
struct PluginFile {
  std::string name;  ///< Of its patch.
  std::uint32_t abi = 0;
  bool unloadable = false;
  bool thread_sanitizer = false;
  std::vector<std::string> libraries;  ///< Those that it links to.
  std::vector<std::string> obstacles;  ///< All that can keep it from unmapping, with the remedies.
  std::string incompatibility;         ///< Why this build of graft would refuse it, or empty.
  std::string bytes;                   ///< The whole file, as it was read.
};

/// Maps nothing, and runs none of the plugin's code. Throws `unreadable_file`, `not_a_plugin`, or
/// `incompatible_plugin` for another architecture. For a program that does not link another
/// language's front end, `foreign_symbol` is the import that marks a library of that language.
[[nodiscard]] GRAFT_API PluginFile inspect_plugin_file(std::string_view path,
                                                       std::string_view foreign_symbol = {});

/// Makes the checks of a load that need none of the plugins' code, against a host that is not
/// running: each plugin against the host, and the plugins against each other. `host_files` are the
/// host's executable and then its shared libraries. Throws what `inspect_plugin_file` throws,
/// `incompatible_plugin`, or `state_mismatch` if a shared type differs.
GRAFT_API void check_plugin_files(std::span<const std::string> plugin_files,
                                  std::span<const std::string> host_files);

}  // namespace graft
