// What a commit tells the outside: its dry run, its trace, its warnings and its on_load hooks.
#pragma once

#include <string>
#include <vector>

#include <graft/change.hpp>

#include "runtime/commit/draft.hpp"
#include "runtime/commit/hook_failure.hpp"

namespace graft::detail {

/// By class, then selector, then patch.
std::vector<MethodChange> changed_methods(const Draft& draft);

/// Those of all the patches that arrive.
std::vector<std::string> unmarked_overrides(const Draft& draft);

/// As `DryRun::destroyed_state`. Call it before the draft is published.
std::vector<StateName> list_destroyed_state(const Draft& draft);

/// As in `apply "sale", remove "shipping"`.
std::string describe(const Change& change);

/// Gathered from a draft before it is published, and delivered once the commit lock is released,
/// since hooks and the log sink are users' code. The caller keeps one guard open from the first to
/// the second.
class Aftermath {
 public:
  void gather(const Draft& draft);

  /// Returns the hooks that threw, in the order in which they ran.
  std::vector<HookFailure> deliver(const Change& change, Version version) noexcept;

 private:
  Vector<const MethodList*> with_load_hooks_;
  Vector<std::pair<const MethodList*, const Method*>> first_with_signature_;
  std::vector<MethodChange> traced_;
  std::vector<std::string> traced_overrides_;
};

std::uint64_t failed_load_hooks() noexcept;

}  // namespace graft::detail
