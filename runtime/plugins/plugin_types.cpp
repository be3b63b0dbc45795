#include "runtime/plugins/plugin_types.hpp"

#include <algorithm>
#include <array>

#include <graft/detail/type_root.hpp>

#include "runtime/manifest/compare.hpp"
#include "runtime/manifest/extract.hpp"
#include "runtime/manifest/type_name.hpp"
#include "runtime/plugins/refusal.hpp"

extern "C" void graft_require_type_manifest() noexcept {}

namespace graft::detail {
namespace {

using manifest::Comparison;
using manifest::EntryKind;
using manifest::Manifest;

constexpr std::string_view applied_label = "the applied build";

std::string read_plugin_manifest(std::string_view bytes, std::string_view file) try {
  const auto embedded = manifest::find_embedded(bytes);
  if (!embedded) return extract_manifest(manifest::ElfModule::open_bytes(bytes, std::string{file}));
  const Manifest manifest{*embedded};
  manifest.validate();
  return std::string{manifest.get_bytes()};
} catch (const manifest::ManifestError& error) {
  throw make_unverifiable_error(file, "it", error);
}

const Manifest& get_manifest_of(const PatchTypes& types) noexcept {
  return static_cast<const PluginTypes&>(types).get_manifest();
}

void require_no_duplicate_variable(const Manifest& plugin, const HostModule& module,
                                   std::string_view file) {
  if (!plugin.hides_variables()) return;
  for (const Manifest::Index index : plugin.find_entries(EntryKind::variable)) {
    const Manifest::Entry variable = plugin.get_entry(index);
    if (variable.location.is_rebindable != 0 ||
        module.manifest.find_entries(EntryKind::variable, variable.name).empty()) {
      continue;
    }
    throw refusal(
        ErrorCode::incompatible_plugin, file,
        "it would have its own copy of the variable {}, which {} has too; build it with "
        "graft_add_plugin, or without -fvisibility=hidden, -Bsymbolic and a version script",
        quoted(manifest::demangle_symbol(variable.name)), module.label);
  }
}

}  // namespace

PluginTypes::PluginTypes(std::string_view bytes, std::string_view file)
    : bytes_(read_plugin_manifest(bytes, file)), manifest_(bytes_) {}

void PluginTypes::check_against_host(std::span<const HostModule> host, std::string_view file) {
  for (const HostModule& module : host) {
    try {
      Comparison comparison{manifest_, module.manifest, module.label};
      comparison.compare_with_host();
      if (const std::string text = comparison.describe_differences(); !text.empty()) {
        throw refusal(
            ErrorCode::state_mismatch, file,
            "its types differ from the host's: {}; build both from the same headers, with "
            "the same macros",
            printable(text));
      }
      require_no_duplicate_variable(manifest_, module, file);
    } catch (const manifest::ManifestError& error) {
      throw make_unverifiable_error(file, module.label, error);
    }
  }
  find_own_roots(host);
}

void PluginTypes::find_own_roots(std::span<const HostModule> host) {
  const auto is_own_type = [&](Manifest::Index index) {
    const Manifest::Entry entry = manifest_.get_entry(index);
    if (entry.kind != EntryKind::type) return false;
    // A standard container that the host lacks can have another libstdc++ mode in another plugin.
    if (manifest::is_library_name(entry.name) && !entry.name.starts_with("std::")) return false;
    return manifest::is_internal_name(entry.name) ||
           std::ranges::all_of(host, [&](const HostModule& module) {
             return module.manifest.find_entries(EntryKind::type, entry.name).empty();
           });
  };
  // While no root has led to such a type, the visited ones are known to lead to none.
  std::vector<bool> is_visited;
  for (const EntryKind kind : {EntryKind::signature, EntryKind::state_type, EntryKind::named_state,
                               EntryKind::type_info, EntryKind::variable}) {
    for (const Manifest::Index root : manifest_.find_entries(kind)) {
      const std::vector<Manifest::Index> reached = visit_reachable(manifest_, root, is_visited);
      // The host has not compared what only an unshared variable or type_info leads to.
      const bool is_unchecked =
          (kind == EntryKind::type_info || kind == EntryKind::variable) &&
          std::ranges::all_of(host, [&](const HostModule& module) {
            return module.manifest.find_entries(kind, manifest_.get_entry(root).name).empty();
          });
      if (!is_unchecked && std::ranges::none_of(reached, is_own_type)) continue;
      own_roots_.push_back(root);
      for (const Manifest::Index index : reached) is_visited[index] = false;
    }
  }
}

std::string PluginTypes::compare_with_peer(const PatchTypes& peer,
                                           std::string_view peer_label) const {
  Comparison comparison{manifest_, get_manifest_of(peer), peer_label};
  for (const Manifest::Index root : own_roots_) {
    // Named state belongs to one patch.
    if (manifest_.get_entry(root).kind != EntryKind::named_state)
      comparison.compare_common_root(root);
  }
  return comparison.describe_differences();
}

std::string PluginTypes::compare_named_state(const PatchTypes& applied) const {
  Comparison comparison{manifest_, get_manifest_of(applied), applied_label, true};
  for (const Manifest::Index root : manifest_.find_entries(EntryKind::named_state))
    comparison.compare_common_root(root);
  return comparison.describe_differences();
}

std::string PluginTypes::compare_state_type(const PatchTypes& applied,
                                            std::string_view type_name) const {
  if (!has_own_types()) return {};
  Comparison comparison{manifest_, get_manifest_of(applied), applied_label, true};
  const std::string name = manifest::make_root_name(manifest::canonicalize_type_name(type_name));
  for (const Manifest::Index root : manifest_.find_entries(EntryKind::state_type, name))
    comparison.compare_common_root(root);
  return printable(comparison.describe_differences());
}

bool is_graft_library(std::string_view path) noexcept {
  path.remove_prefix(path.rfind('/') + 1);
  constexpr std::array<std::string_view, 5> names{"libgraft", "libgraft-concurrent",
                                                  "libgraft-control", "libgraft-objc",
                                                  "libgraft-foundation"};
  return path.starts_with("libgraft") &&
         std::ranges::contains(names, path.substr(0, path.find('.')));
}

std::string describe_host_module(std::string_view library_path) {
  if (library_path.empty()) return "the host";
  return "the host's library " + quoted(library_path.substr(library_path.rfind('/') + 1));
}

Error make_unverifiable_error(std::string_view plugin_file, std::string_view subject,
                              const manifest::ManifestError& cause) {
  return refusal(ErrorCode::incompatible_plugin, plugin_file,
                 "its types cannot be verified, because {} {}", subject, printable(cause.what()));
}

}  // namespace graft::detail
