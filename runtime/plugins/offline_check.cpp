// The type check of plugins against a host's files.
#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include <graft/plugin_file.hpp>

#include "runtime/commit/check_types.hpp"
#include "runtime/manifest/extract.hpp"
#include "runtime/plugins/file_check.hpp"
#include "runtime/plugins/plugin_types.hpp"
#include "runtime/plugins/read_file.hpp"
#include "runtime/plugins/refusal.hpp"

namespace graft {
namespace {

/// The modules of a host, as `find_host_modules` would find them in its process.
struct HostFiles {
  HostFiles(std::span<const std::string> paths, std::string_view plugin_file) {
    for (const std::string& path : paths) {
      const bool is_executable = &path == paths.data();
      try {
        add_file(path, detail::describe_host_module(is_executable ? "" : path));
      } catch (const manifest::ManifestError& error) {
        throw detail::make_unverifiable_error(plugin_file, detail::quoted(path), error);
      }
    }
    if (!links_graft) {
      throw detail::error(ErrorCode::invalid_argument,
                          "{} does not link graft; give the path of the host's executable",
                          detail::quoted(paths.empty() ? "" : paths.front()));
    }
  }

  void add_file(const std::string& path, const std::string& label) {
    const auto file = manifest::ElfModule::open_file(path);
    has_thread_sanitizer |= std::ranges::contains(
        file.read_dynamic_symbols(), std::string_view{"__tsan_init"}, &manifest::Symbol::name);
    const bool is_user = file.needs_library("libgraft.so");
    links_graft |= is_user;
    if (detail::is_graft_library(path) || (!is_user && !manifest::find_embedded(file.get_bytes())))
      return;
    modules.push_back(
        {label, manifest::Manifest{manifests.emplace_back(read_manifest(file))}, 0, 0, nullptr});
  }

  std::deque<std::string> manifests;
  std::vector<detail::HostModule> modules;
  bool links_graft = false;
  bool has_thread_sanitizer = false;
};

}  // namespace

void check_plugin_files(std::span<const std::string> plugin_files,
                        std::span<const std::string> host_files) {
  if (plugin_files.empty()) return;
  const HostFiles host{host_files, plugin_files.front()};
  std::deque<std::string> names;
  std::deque<detail::PluginTypes> types;
  std::vector<detail::TypedPatch> patches;
  for (const std::string& file : plugin_files) {
    const concurrent::String bytes = detail::read_plugin_file(file);
    const detail::PluginFacts facts = detail::inspect_plugin(bytes, file, objc_plugin_symbol);
    detail::check_compatible(facts, file, host.has_thread_sanitizer);
    types.emplace_back(bytes, file).check_against_host(host.modules, file);
    patches.push_back({names.emplace_back(detail::patch_name(facts, file)), file, &types.back()});
  }
  if (const auto conflict = detail::find_type_conflict(patches, {})) throw Error{*conflict};
}

}  // namespace graft
