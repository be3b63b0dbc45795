// A commit that changes applied lists and classes where they stand, for a front end whose programs
// edit single methods. An amended list keeps its owner and its rank, and goes when its patch does.
#pragma once

#include <functional>
#include <memory>

#include <graft/export.hpp>
#include <graft/inheritance.hpp>

#include "runtime/registry/class_node.hpp"
#include "runtime/registry/patch_spec.hpp"

namespace graft::detail {

/// Collects the amendments, under the commit lock. Each list must be one that `view` has.
class GRAFT_API Amendments {
 public:
  struct OfList {
    const MethodList* old;
    std::shared_ptr<const MethodSet> methods;
    Vector<ClassNode*> protocols;
    ClassNode* superclass;  // This and the next count for a class's own list only.
    Inheritance inheritance;
    Vector<NameId> names;  // Those that `set_method` was given.
  };

  explicit Amendments(View published) noexcept : view(published) {}

  /// What will take the place of `list`. It starts as a copy, and is good until the next call.
  OfList& of(const MethodList& list);

  OfList& own_list(const ClassNode& node) { return of(node.shape_in(view).own()); }

  /// Adds a method to a list of foreign ones, or replaces the one with that name.
  void set_method(const MethodList& list, const SelectorKey& key, const MethodBinding& binding);

  const View view;
  Vector<OfList> lists;
};

/// Commits what `collect` asks for, if anything. It throws as any commit does, `unknown_patch`
/// for a list that is not `runtime`'s, and `unknown_class` for a superclass or protocol that was
/// removed. `collect` must run none of the user's code.
GRAFT_API void amend(Runtime& runtime, const std::function<void(Amendments&)>& collect);

}  // namespace graft::detail
