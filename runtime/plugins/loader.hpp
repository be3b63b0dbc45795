// Loading a plugin from its bytes, wherever they came from.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <graft/concurrent/allocator.hpp>
#include <graft/export.hpp>
#include <graft/patch.hpp>
#include <graft/plugin.hpp>

#include "runtime/plugins/dependencies.hpp"
#include "runtime/plugins/plugin_types.hpp"

namespace graft::detail {

/// The file of one mapped copy. Holding it keeps the bytes, and not the mapping.
struct PluginContent {
  [[nodiscard]] bool has_same_libraries(const PluginContent& other) const noexcept {
    return dependencies.hash == other.dependencies.hash;
  }

  const concurrent::String bytes;
  Dependencies dependencies;
  std::shared_ptr<PluginTypes> types;
};

/// graft::load, once the file is read. `file` is a label, and its directory is $ORIGIN. With
/// `earlier`, the content that `bytes` came from, the plugin gets the libraries that it had then.
GRAFT_API Patch load_bytes(concurrent::String bytes, std::string_view file,
                           const PluginContent* earlier = nullptr);

/// The part of `load_bytes` that runs none of the plugin's code: it checks the file, and its types
/// against the host's. `complete_load` does the rest, or else the patch's commit.
GRAFT_API Patch prepare_plugin(concurrent::String bytes, std::string_view file,
                               const PluginContent* earlier = nullptr);

GRAFT_API void complete_load(Patch& patch);

/// Nothing once that copy is unmapped. It waits for no load or unmap.
GRAFT_API std::optional<LoadedPlugin> mapped_copy(const PluginContent& content);

/// graft::loaded_plugins, without waiting for a load or an unmap. A plugin counts as in use from
/// the start of the first, and as draining until the end of the second.
GRAFT_API std::vector<LoadedPlugin> mapped_plugins();

}  // namespace graft::detail
