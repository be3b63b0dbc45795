// What a commit needs to know about the C++ types of a plugin. runtime/plugins implements it.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <graft/patch.hpp>

namespace graft::detail {

/// The types of a plugin that agrees with its host. Each comparison returns the differences as
/// text, or an empty string.
class PatchTypes {
 public:
  PatchTypes() = default;
  PatchTypes(const PatchTypes&) = delete;
  PatchTypes& operator=(const PatchTypes&) = delete;
  virtual ~PatchTypes() = default;

  /// False if the host has all of its shared types, so that it agrees with every other plugin.
  [[nodiscard]] virtual bool has_own_types() const noexcept = 0;

  /// Compares all that two patches can share while both are applied.
  [[nodiscard]] virtual std::string compare_with_peer(const PatchTypes& peer,
                                                      std::string_view peer_label) const = 0;

  /// These two compare what a replace carries over from the build that is applied.
  [[nodiscard]] virtual std::string compare_named_state(const PatchTypes& applied) const = 0;
  [[nodiscard]] virtual std::string compare_state_type(const PatchTypes& applied,
                                                       std::string_view type_name) const = 0;
};

/// The rest of a load that has stopped before running any of the plugin's code. Whether its types
/// conflict with another plugin's depends on the change that the patch is committed in.
struct DeferredBuild {
  std::shared_ptr<const PatchTypes> types;

  std::mutex mutex;                   // Several threads may dry-run one const Change.
  std::function<void(Patch&)> build;  // Empty once it has run.
  std::exception_ptr failure;         // What it threw.
};

}  // namespace graft::detail
