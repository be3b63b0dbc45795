// Classes, as the search and the commits know them.
//
// Readers follow `shape` back to the one for their view. A commit puts a new shape in front and
// retires the old one, so `previous` dangles in the end, but only once no view is old enough to
// follow it. A class goes through four stages:
//
//   1. applied. Its patch owns its lists.
//   2. removed. Its last shape leads to a copy of its whole chain, which it owns (frozen.hpp).
//   3. dead, once the views from before the removal have closed and the last instance has gone.
//      `since` is `never`, so no send gets past it; one grace period later the shapes are freed.
//   4. freed, with its caches, when the last Ref<Class> and the last method list that names it have
//      gone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <graft/class.hpp>
#include <graft/concurrent/spread_count.hpp>
#include <graft/patch.hpp>

#include "runtime/registry/intern_table.hpp"
#include "runtime/registry/method_list.hpp"
#include "runtime/registry/shape.hpp"
#include "runtime/registry/state_type.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

class ClassPair;

/// One side of a class or protocol: itself, or its metaclass. It is a dependant of its superclass.
struct ClassNode : Dependant<ClassNode> {
  [[nodiscard]] const Shape& shape_in(View view) const noexcept {
    if (view.is_draft() && draft != nullptr) return *draft;
    // Acquire pairs with the commit that installed it: the shape and its lists are complete.
    const Shape* found = shape.load(std::memory_order_acquire);
    while (found->since > view.version()) found = found->previous;
    return *found;
  }

  /// As in `-[Cart total]`.
  [[nodiscard]] std::string describe(std::string_view selector) const;

  /// Whether it is `ancestor`, or a subclass of it, whatever its flags leave out.
  [[nodiscard]] bool inherits_from(const ClassPair& ancestor, View view) const noexcept;

  Class* record = nullptr;
  ClassPair* pair = nullptr;
  concurrent::Atomic<const Shape*> shape{nullptr};
  Side side = Side::instance;

  // The rest is used under the commit lock only.
  bool is_affected = false;
  bool is_leaving = false;
  bool is_bystander = false;  // It is affected, and has nothing of its own that the commit touches.
  // One more than the index of its own edit, or of the edit whose answers are its own, or 0.
  std::uint32_t follows = 0;
  ClassNode* first_subclass = nullptr;
  Adoption* first_adoption = nullptr;  // Of this protocol.
  const Shape* draft = nullptr;
};

/// A class name within one runtime. Its space is the runtime's.
struct ClassName : Interned {
  /// The class that had this name in `view`, or null.
  [[nodiscard]] ClassPair* class_in(View view) const noexcept;

  concurrent::Atomic<ClassPair*> newest{nullptr};
};

/// A class or protocol with its metaclass. It is the object that a Ref<Class> counts.
class ClassPair final : public Class {
 public:
  static Ref<ClassPair> make(ClassName& name, const StateType& state, bool is_protocol,
                             Version born);

  ClassPair(ClassName& name, const StateType& state_type, bool as_protocol, Version born_in);
  ~ClassPair();

  ClassNode& node(Side side) noexcept { return side == Side::meta ? meta_ : instance_; }
  [[nodiscard]] std::string_view kind() const noexcept {
    return is_protocol ? "protocol" : "class";
  }
  [[nodiscard]] RuntimeId get_runtime_id() const noexcept { return name_.space; }
  concurrent::SpreadCount& instances() noexcept { return life_; }

  [[nodiscard]] bool is_removed_in(View view) const noexcept {
    // The commit's publication orders this for any view that has the removal.
    return removed_.load(std::memory_order_relaxed) <= view.version();
  }

  /// Takes over the name, and a reference to itself that it keeps until it is dead. Returns the
  /// class that had the name before, which the commit must keep for the views that precede it.
  Ref<ClassPair> enter_namespace() noexcept;

  /// Whether it is lasting, has been removed, and had that very name.
  [[nodiscard]] bool can_revive_as(const ClassName& name) const noexcept {
    return is_lasting && removed_.load(std::memory_order_relaxed) != never && &name == &name_;
  }

  /// Goes back to stage 1, for every view's look-up by name.
  void revive() noexcept;

  /// Starts stage 2.
  void mark_removed(Version version) noexcept {
    removed_.store(version, std::memory_order_relaxed);
  }

  [[nodiscard]] const Owner& definer(View view) const {
    return *instance_.shape_in(view).own().owner;
  }

  const StateType& state;
  const Version born;
  const bool is_protocol;
  bool is_lasting = false;  // It never reaches stage 3. See front_end.hpp.
  std::uint16_t depth_at_birth =
      0;  // 1 for a root, and 0 until it is checked. Under the commit lock.
  concurrent::Atomic<const StateType*> last_made_as{nullptr};  // A type that is known to fit.
  concurrent::Atomic<Version> initialized_in{no_view};  // A view in which its hooks have all run.
  // If it only adds its own list to its superclass, that list's instance methods. A commit that
  // affects many classes then reads neither their shapes nor their lists. Under the commit lock.
  WordFilter plain_names = WordFilter::unknown();

 private:
  friend class graft::Class;
  friend struct ClassName;

  /// Counts the instances, and takes the class through stage 3.
  class Life final : public concurrent::SpreadCount {
   public:
    explicit Life(ClassPair& pair) : burial_(pair) {}

   private:
    struct Burial final : concurrent::Retirable {
      explicit Burial(ClassPair& dead) noexcept : pair(&dead) {}
      void reclaim() noexcept override;
      ClassPair* pair;
    };
    void on_zero() noexcept override;
    Burial burial_;
  };

  ClassNode instance_;  // Beside `plain_names`.
  ClassNode meta_;
  ClassName& name_;
  ClassPair* predecessor_ = nullptr;  // Followed only by views from before `born`.
  concurrent::Atomic<Version> removed_{never};
  Class meta_record_ = Access::blank_record();
  Life life_{*this};
};

/// Why `type` cannot be the state of an instance of `of`, or of a subclass of it, if it cannot.
/// A class that was born after `checked_after` is known to fit its superclasses.
std::optional<std::string> misfit_as_instance(const StateType& type, const ClassNode& of, View view,
                                              Version checked_after = never);

}  // namespace graft::detail
