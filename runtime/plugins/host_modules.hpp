// The executable and the shared libraries of this process that have types to share with plugins.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/manifest/manifest.hpp"
#include "runtime/plugins/loader_lock.hpp"

namespace graft::detail {

struct HostModule {
  std::string label;  ///< "the host", or a library's name, for messages.
  manifest::Manifest manifest;
  std::uintptr_t load_address = 0;
  std::size_t tls_module_id = 0;
  std::shared_ptr<void> handle;  ///< Keeps a library loaded.
};

/// Leaves out the plugins. `is_plugin` gets a load address, and identifies those that have no note.
/// Throws `incompatible_plugin` about `plugin_file` if a module's types cannot be verified.
std::vector<HostModule> find_host_modules(const std::function<bool(std::uintptr_t)>& is_plugin,
                                          std::string_view plugin_file, const LoaderLock& lock);

/// Calls `visit` for each loaded module, under a lock of the dynamic loader's.
void for_each_loaded_module(const std::function<void(const dl_phdr_info&)>& visit);

}  // namespace graft::detail
