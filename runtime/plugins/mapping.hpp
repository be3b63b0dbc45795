// A plugin and its private libraries, mapped by the C library from private copies.
//
// A copy cannot change under running code, as a file that is overwritten would.
//
// An exception must not pass through dlopen, whose lock would stay held. So the copy declares no
// static initialisers, and `run_initialisers` calls them afterwards.
#pragma once

#include <link.h>

#include <string_view>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/plugin_abi.hpp>

#include "runtime/plugins/dependencies.hpp"
#include "runtime/plugins/file_check.hpp"
#include "runtime/plugins/loader_lock.hpp"
#include "runtime/plugins/method_symbols.hpp"
#include "runtime/plugins/private_copy.hpp"

namespace graft::detail {

/// Only `unmap` unmaps it.
class Mapping {
 public:
  /// `hash` covers `bytes` and `dependencies`, whose files it releases. Throws
  /// `incompatible_plugin` or `plugin_failed`, and then the plugin is not mapped.
  void map(std::string_view bytes, std::size_t hash, const PluginFacts& facts,
           Dependencies& dependencies, std::string_view file, const LoaderLock& lock);

  /// Call it once after `map`. Throws whatever they throw.
  void run_initialisers(const PluginFacts& facts, const LoaderLock& lock) const;

  /// Gives the methods of `patch`, which this plugin built from `bytes`, their names in the copy.
  /// Only the first call does anything. It needs no lock.
  void name_methods(std::string_view bytes, const PatchSpec& patch);

  /// Runs the static destructors, unless it returns false: then the C library kept the plugin, and
  /// it is as it was.
  bool unmap(const LoaderLock& lock) noexcept;

  [[nodiscard]] const PluginEntry& entry() const noexcept { return entry_; }
  [[nodiscard]] const link_map* library() const noexcept;

 private:
  PrivateCopy copy_;
  concurrent::Atomic<bool> needs_method_names_{false};
  void* handle_ = nullptr;
  PluginEntry entry_{};
};

}  // namespace graft::detail
