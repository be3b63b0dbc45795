// Named state as patches and commits know it: declared by a patch, checked when a commit is
// planned, and bound to its store when that is published. objects/named_state.cpp has the rest.
#pragma once

#include <memory>
#include <string_view>

#include <graft/concurrent/allocator.hpp>
#include <graft/state.hpp>

namespace graft::detail {

class StateStore;

/// The named state of one applied version of a patch. It keeps the stores open.
class AppliedState {
 public:
  /// Shares the stores of `replaced`, which may be null, and opens the others. No handle can tell.
  /// Throws `state_mismatch`.
  void plan(const PatchSpec& patch, const AppliedState* replaced);

  /// Makes the patch's handles work.
  void publish() noexcept;

  [[nodiscard]] concurrent::Vector<std::string_view> get_names() const;

 private:
  struct Entry {
    std::shared_ptr<StateDeclaration> declaration;
    std::shared_ptr<StateStore> open_store;
  };

  [[nodiscard]] const Entry* find(std::string_view name) const noexcept;

  concurrent::Vector<Entry> entries_;  // Sorted by name.
};

}  // namespace graft::detail
