// One runtime's tables: its class names, which anyone reads, and its patches, which commits own.
#pragma once

#include <oneapi/tbb/concurrent_hash_map.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include <graft/concurrent/retire.hpp>

#include "concurrent/checker/hooks.hpp"
#include "runtime/registry/applied_state.hpp"
#include "runtime/registry/class_node.hpp"
#include "runtime/registry/method_list.hpp"
#include "runtime/registry/patch_spec.hpp"
#include "runtime/registry/rank.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

using RankSet = std::set<Rank, std::less<>, concurrent::StdAllocator<Rank>>;

/// A patch while it is applied. Its destructor runs users' code.
struct AppliedPatch : concurrent::Allocated, Dependant<AppliedPatch> {
  std::shared_ptr<const PatchOrigin> origin;
  std::shared_ptr<Owner> owner;
  RankSet::const_iterator rank_place;
  Vector<ClassPair*> classes;
  Vector<SharedList> lists;
  concurrent::checker::Anchor anchor;
  AppliedState state;
  bool has_host_name = false;  // See WatchedPatch.
};

struct NameSpace;
class Watcher;

class Registry final : public concurrent::Retirable, public concurrent::Allocated {
 public:
  using PatchSlot = std::unique_ptr<AppliedPatch>;

  Registry();
  ~Registry();

  /// It is reused only after every scope that could see this runtime's patches has closed.
  [[nodiscard]] RuntimeId get_runtime_id() const noexcept { return space_; }

  /// Lock-free. Null if `view` has no class of that name.
  [[nodiscard]] ClassPair* find_class(std::string_view name, View view) const noexcept;

  ClassName& class_name(std::string_view name);

  /// The place of the patch with that name, which is empty if none is applied. It stays where it is
  /// until `drop_if_empty`.
  PatchSlot& patch_slot(const std::string& name, const CommitLock& lock);
  void drop_if_empty(const std::string& name, const CommitLock& lock) noexcept;

  /// Lowest rank first.
  [[nodiscard]] Vector<const AppliedPatch*> patches(const CommitLock& lock) const;

  // Under the commit lock.
  RankSet ranks;
  std::uint64_t top_ranks_given = 0;
  Version last_commit = 1;  // The clock's first version, until there is one.
  // Of the last draft that gave a class another superclass. A class that was born later has the
  // chain that it was checked against.
  Version last_move = 0;
  mutable Vector<Watcher*> watchers;
  AppliedPatch* first_patch = nullptr;  // The table's own iterator makes a cast that UBSan reports.

 private:
  // Retired, so that no view which has this runtime's classes sees the next owner of its name
  // space.
  void reclaim() noexcept override { delete this; }

  using PatchTable =
      tbb::concurrent_hash_map<std::string, PatchSlot, tbb::tbb_hash_compare<std::string>,
                               std::allocator<std::pair<const std::string, PatchSlot>>>;

  PatchTable patches_;

  NameSpace* space_;
  concurrent::checker::Anchor anchor_;
};

}  // namespace graft::detail
