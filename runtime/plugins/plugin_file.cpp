#include <graft/plugin_file.hpp>

#include <graft/detail/plugin_abi.hpp>
#include <graft/error.hpp>

#include "runtime/plugins/file_check.hpp"
#include "runtime/plugins/read_file.hpp"

namespace graft {

PluginFile inspect_plugin_file(std::string_view path, std::string_view foreign_symbol) {
  PluginFile file;
  file.bytes = detail::read_plugin_file(path);
  const detail::PluginFacts facts = detail::inspect_plugin(file.bytes, path, foreign_symbol);
  file.name = detail::patch_name(facts, path);
  file.abi = facts.abi;
  file.unloadable = facts.unloadable;
  file.thread_sanitizer = facts.thread_sanitizer;
  file.libraries.assign_range(facts.libraries);
  if (facts.abi == GRAFT_PLUGIN_ABI) file.obstacles = detail::unmap_obstacles(facts);
  try {
    detail::check_compatible(facts, path);
  } catch (const Error& mismatch) {
    file.incompatibility = mismatch.what();
  }
  return file;
}

}  // namespace graft
