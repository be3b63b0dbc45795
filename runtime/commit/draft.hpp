// A commit that is planned and not yet published.
//
// Planning allocates all that the commit needs and makes every check, and no reader can tell. The
// destructor takes back what an unpublished draft left in the tables. The stages, a file each:
//
//   plan_patches       which patches come and go, and their ranks
//   plan_classes       which classes are new, kept or removed, and which lists each gains
//   plan_shapes        each edited class's new shape, and the classes that inherit from those
//   plan_lists         the array of lists in each of those shapes, and its index
//   plan_protocols     the order of the protocol classes in those shapes
//   check_definitions  the hierarchy and the state types, on the result
//   check_overrides    override protection and protocols' requirements, on the result
//   plan_caches        the answers that the affected classes' caches start with
//   publish            the part that cannot fail
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <graft/change.hpp>

#include "runtime/registry/cache.hpp"
#include "runtime/registry/class_node.hpp"
#include "runtime/registry/patch_spec.hpp"
#include "runtime/registry/registry.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

struct Arrival {
  const PatchSpec* spec;
  Registry::PatchSlot* slot;
  std::unique_ptr<AppliedPatch> patch;
};

struct Extension {
  const PatchSpec* patch;
  const ClassSpec* category;
  ClassPair* pair;
};

/// What changes on one side of one class.
struct Edit : concurrent::Allocated {
  enum class Protocols : std::uint8_t { right, outdated, being_ordered };
  ClassNode* node = nullptr;
  const MethodList* own = nullptr;  // Set if the class is defined here, with the next two.
  ClassNode* superclass = nullptr;
  Inheritance inheritance;
  Vector<const MethodList*> added;    // Categories.
  Vector<const MethodList*> dropped;  // The class's own list too, if that goes.
  bool is_amendment = false;          // `changed_names` is given, and not taken from the lists.

  std::unique_ptr<Shape> shape;            // Null for a class that is being removed.
  Protocols protocols = Protocols::right;  // In that shape.
  // If it is set, the lists under it and the protocol classes need no check.
  const MethodList* lowest_change = nullptr;
  WordFilter plain_names = WordFilter::unknown();  // For the class.

  Vector<NameId> changed_names;  // Those of the lists that come or go, unless the class is new.
  std::uint32_t followers = 0;   // The subclasses that answer those names as this class does.
  OwnedCache answers;            // For this class and its followers, or null.
};

/// The names whose methods change, in classes that were there before.
struct ChangedNames {
  Vector<NameId> sorted;

  bool all = false;  // A class has another superclass, other protocols or other flags.
};

struct Draft {
  Draft(Registry& tables, const CommitLock& held) noexcept;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  Edit& edit(ClassNode& node);

  /// Null if the class is not edited.
  [[nodiscard]] Edit* edit_of(const ClassNode& node) const noexcept {
    Edit* followed = node.follows != 0 ? edits[node.follows - 1].get() : nullptr;
    return followed != nullptr && followed->node == &node ? followed : nullptr;
  }

  [[nodiscard]] View before() const noexcept { return View::published(lock); }
  [[nodiscard]] View after() const noexcept { return View::draft(lock); }

  Registry& registry;
  const CommitLock& lock;
  const Version version;

  Vector<std::string> patch_names;  // Each may have an empty slot.
  Vector<Arrival> arrivals;
  Vector<Registry::PatchSlot*> departures;
  Vector<RankSet::const_iterator> new_ranks;
  Vector<RankSet::const_iterator> old_ranks;  // Of the patches that are removed or moved.

  Vector<Ref<ClassPair>> new_classes;
  Vector<ClassPair*> removed_classes;
  Vector<ClassPair*> revived_classes;
  Vector<Extension> extensions;

  Vector<std::unique_ptr<Edit>> edits;
  Vector<ClassNode*> affected;  // Edited, or inheriting from an edited class.
  ChangedNames changed;
};

// Each throws graft::Error for a change that it refuses.
void plan_patches(Draft& draft, const Change& change);
void plan_classes(Draft& draft);
void plan_shapes(Draft& draft);
void plan_lists(Edit& edit);  // This and the next are parts of plan_shapes.
void plan_protocols(Draft& draft);
void check_definitions(const Draft& draft);

/// The first `limit` conflicts.
std::vector<Error> check_overrides(const Draft& draft, std::size_t limit);

inline void require_no_conflict(const Draft& draft) {
  if (const auto conflicts = check_overrides(draft, 1); !conflicts.empty())
    throw Error{conflicts.front()};
}

/// A line for each unmarked method of the patch's categories that hides another.
std::vector<std::string> unmarked_overrides(const Draft& draft, const Arrival& arrival);

void plan_caches(Draft& draft);

/// Tells the protocols that a list adopts of its arrival.
inline void link_list(const MethodList& list) noexcept {
  for (Adoption& adoption : list.adoptions())
    adoption.link_into(&adoption.protocol->first_adoption);
}

/// The reverse. Returns the bytes that the list holds.
inline std::size_t unlink_list(const MethodList& list) noexcept {
  for (Adoption& adoption : list.adoptions()) adoption.link_into(nullptr);
  return sizeof(MethodList) + list.methods().size_bytes();
}

/// Throws std::bad_alloc, and then has changed nothing.
void publish(Draft& draft);

}  // namespace graft::detail
