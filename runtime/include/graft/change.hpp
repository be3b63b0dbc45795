// Several applies, replaces and removes that are committed as one.
//
//   graft::Change change;
//   change.remove("sale").apply(graft::load("clearance.so"));
//   if (runtime.dry_run(change).conflicts.empty()) runtime.commit(std::move(change));
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/concurrent/allocator.hpp>
#include <graft/detail/thread_context.hpp>
#include <graft/error.hpp>
#include <graft/export.hpp>
#include <graft/patch.hpp>

namespace graft {

/// The steps rank their patches in order. Everything else is checked on the end result, so one step
/// may rely on a later one. A patch is named by one step, or by a remove and then an apply.
class GRAFT_API Change {
 public:
  enum class Action : std::uint8_t { apply, replace, remove };

  struct Step {
    Action action;
    concurrent::String name;
    std::optional<Patch> patch;
  };

  /// `apply` and `replace` throw `duplicate_method` if the patch gives a class one selector twice.
  Change& apply(Patch patch) &;
  Change& replace(Patch patch) &;
  Change& remove(std::string_view name) &;

  /// Has the commit refused with `stale_version` if its runtime has had one after that version, or
  /// if there is no such version yet. No commit can come between the check and this one.
  Change& if_version(Version version) & noexcept {
    expected_ = version;
    return *this;
  }

  Change&& if_version(Version version) && noexcept { return std::move(if_version(version)); }
  Change&& apply(Patch patch) && { return std::move(apply(std::move(patch))); }
  Change&& replace(Patch patch) && { return std::move(replace(std::move(patch))); }
  Change&& remove(std::string_view name) && { return std::move(remove(name)); }

  [[nodiscard]] std::span<const Step> steps() const noexcept { return steps_; }
  [[nodiscard]] std::optional<Version> expected_version() const noexcept { return expected_; }

 private:
  Change& add(Action action, Patch patch);

  concurrent::Vector<Step> steps_;
  std::optional<Version> expected_;
};

struct MethodChange {
  enum class Kind : std::uint8_t { added, replaced, removed };

  Kind kind = Kind::added;
  std::string class_name;
  bool is_class_method = false;
  std::string selector;
  std::string patch;

  bool operator==(const MethodChange&) const = default;
};

/// Identifies named state, as declared by `Patch::state` or `Patch::object_state`.
struct StateName {
  std::string patch;
  std::string name;

  bool operator==(const StateName&) const = default;
};

/// What a commit of a change would do at the moment of asking.
struct DryRun {
  /// By class, then selector, then patch. Empty if the patches or classes themselves are refused.
  std::vector<MethodChange> methods;

  /// Empty if the commit would succeed. Otherwise the first is the one that it would throw.
  std::vector<Error> conflicts;

  /// A line, with both owners, for each unmarked method of a category that would hide another.
  std::vector<std::string> unmarked_overrides;

  /// The named state whose values would be destroyed, because its patch is removed or is replaced
  /// by a version that does not declare it. Sorted by patch, then name.
  std::vector<StateName> destroyed_state;
};

}  // namespace graft
