// Plugins: shared libraries that build a patch.
//
//   // sale.cpp, built with graft_add_plugin(sale UNLOADABLE SOURCES sale.cpp)
//   GRAFT_PLUGIN("sale", patch) {
//     patch.extend<Cart>("Cart").override(total, [](auto next, Cart&) { return next() * 9 / 10; });
//   }
//
//   // the host
//   runtime.apply(graft::load("sale.so"));
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <graft/detail/plugin_abi.hpp>
#include <graft/export.hpp>
#include <graft/patch.hpp>

/// Starts the definition of a plugin's entry point, which fills in the graft::Patch& `patch` on
/// each load. `name` is the patch's name, as a plain string literal. Use it once in a plugin,
/// outside any namespace.
// NOLINTBEGIN(bugprone-macro-parentheses): a literal to concatenate, and a parameter's name.
#define GRAFT_PLUGIN(name, patch)                                                  \
  static_assert(sizeof("" name) > 1, "a plugin needs a name");                     \
  GRAFT_PLUGIN_NOTE(name);                                                         \
  namespace {                                                                      \
  struct GraftPlugin {                                                             \
    static void graft_build_patch(::graft::Patch&);                                \
  };                                                                               \
  }                                                                                \
  extern "C" GRAFT_API ::graft::detail::PluginEntry graft_plugin_entry() noexcept; \
  extern "C" ::graft::detail::PluginEntry graft_plugin_entry() noexcept {          \
    return {&GraftPlugin::graft_build_patch, &::graft::detail::this_code};         \
  }                                                                                \
  void GraftPlugin::graft_build_patch([[maybe_unused]] ::graft::Patch& patch)
// NOLINTEND(bugprone-macro-parentheses)

namespace graft {

/// `load` refuses a larger file without reading it.
inline constexpr std::size_t max_plugin_bytes = std::size_t{256} << 20U;

/// Maps a private copy of the file, unless those bytes are mapped already, and returns the patch
/// that its entry point builds. No runtime changes until that is committed. `path` is opened as it
/// is, with no search. Any thread may call it, from a method or a plugin's own set-up too. Loads
/// queue with each other; sends and commits do not wait for them.
///
/// If the plugin's types conflict with another loaded plugin's, none of its code runs yet: the
/// commit or dry run of the patch rejects it, or completes the load if that resolves the conflict.
///
/// Throws std::bad_alloc, or an error that names the file and the cause: `unreadable_file`,
/// `not_a_plugin`, `incompatible_plugin`, `plugin_failed`, or `state_mismatch` for a type that
/// differs from the host's.
[[nodiscard]] GRAFT_API Patch load(std::string_view path);

/// For a std::filesystem::path.
template <class Path>
  requires requires(const Path& path) { std::string_view{path.native()}; }
[[nodiscard]] Patch load(const Path& path) {
  return load(std::string_view{path.native()});
}

/// One mapped copy of a plugin.
struct LoadedPlugin {
  enum class State : std::uint8_t {
    in_use,    ///< A patch from it exists, is applied, or is still visible to a scope.
    draining,  ///< It will be unmapped once its methods, objects, exceptions and deferred actions
               ///< are gone.
    resident,  ///< No patch needs it, and it stays mapped.
  };

  std::string name;  ///< Of its patch.
  std::string file;  ///< As given to the latest `load` of these bytes.
  bool unloadable = false;
  State state = State::in_use;
  std::string cause;  ///< Why it is resident. Empty in the other states.
};

/// The plugins that are mapped now, by name and then by file. It queues with the loads.
[[nodiscard]] GRAFT_API std::vector<LoadedPlugin> loaded_plugins();

}  // namespace graft
