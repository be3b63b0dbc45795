// What a graft::Patch holds: the description that a commit is planned from.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include <graft/concurrent/allocator.hpp>
#include <graft/patch.hpp>

#include "runtime/registry/method_list.hpp"
#include "runtime/support/containers.hpp"

namespace graft::detail {

/// Of one class, with those that they adopt in turn.
inline constexpr std::size_t most_protocols = 1024;

/// A class, a protocol, or all of one patch's categories on one of them.
struct ClassSpec {
  enum class Kind : std::uint8_t { definition, protocol, category };
  /// Null if there are none.
  std::shared_ptr<MethodSet>& methods(Side side) noexcept {
    return side == Side::meta ? meta : instance;
  }
  [[nodiscard]] const std::shared_ptr<MethodSet>& methods(Side side) const noexcept {
    return side == Side::meta ? meta : instance;
  }

  Kind kind = Kind::category;
  Inheritance inheritance;
  Vector<String> protocols;  // In the order of adoption.
  String superclass;         // Empty for a root, and for a category.
  // One for a class; for a category, each that it was extended as.
  Vector<const StateType*> states;
  std::shared_ptr<MethodSet> instance;
  std::shared_ptr<MethodSet> meta;
  std::array<Class*, 2> foreign_records{};  // By side. See front_end.hpp.
  bool is_lasting = false;                  // The same.
};

struct DeferredBuild;
class PatchTypes;
struct PluginContent;

/// The plugin that a patch was built by.
struct PatchOrigin {
  std::shared_ptr<const PluginContent> content;
  std::shared_ptr<const PatchTypes> types;
};

/// A rank that whoever commits a patch has chosen for it. It holds for a replace too.
struct Placement {
  Rank exact;         // One that a patch had earlier. If another has it now, just above that one.
  String just_above;  // Unless `exact` is set: a patch's name, or empty for the bottom.
};

struct PatchSpec : concurrent::Allocated {
  [[nodiscard]] std::string describe() const { return describe_patch(name, file); }

  /// Makes the methods ready for searching. Throws `duplicate_method`.
  void sort_methods();

  String name;
  bool is_strict = false;

  // Set by the plugin loader. `origin` is kept for as long as this patch exists or is applied.
  String file;
  std::shared_ptr<const PatchOrigin> origin;
  std::shared_ptr<DeferredBuild> deferred_build;

  Vector<String> above;
  Vector<String> below;
  std::optional<Placement> placement;
  Map<String, ClassSpec> classes;
  Map<String, ClassSpec> categories;
  Map<String, std::shared_ptr<StateDeclaration>> named_state;
};

}  // namespace graft::detail
