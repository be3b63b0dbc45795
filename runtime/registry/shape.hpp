// What a class is made of from one version on, and the walk over its method lists.
#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <span>

#include <graft/concurrent/pointer_array.hpp>
#include <graft/inheritance.hpp>

#include "runtime/registry/list_index.hpp"
#include "runtime/registry/method_list.hpp"
#include "runtime/registry/view.hpp"

namespace graft::detail {

class ListCursor;

using ListArray = concurrent::PointerArray<const MethodList>;

struct Found {
  explicit operator bool() const noexcept { return method != nullptr; }

  const Method* method = nullptr;
  const MethodList* list = nullptr;
};

/// The part of a shape that most classes do without.
struct ShapeExtras : concurrent::Allocated {
  Vector<ClassNode*> protocols;
  std::shared_ptr<const void>
      frozen_chain;                         // Owns all that a removed class's last shape points to.
  const MethodList* initializer = nullptr;  // Its own list, if that came with a hook still to run.
  std::shared_ptr<ListIndex> index;         // Null while the class has few categories.
  std::uint32_t drops = 0;                  // Of those in the index.
};

/// Whoever looks at its lists is in a guard.
struct Shape : concurrent::Allocated {
  /// The same, for every version.
  [[nodiscard]] Shape copy() const;

  /// Highest rank first, and the class's own last.
  [[nodiscard]] ListCursor lists() const noexcept;

  [[nodiscard]] std::uint32_t list_count() const noexcept {
    return count - (extras ? extras->drops : 0);
  }

  [[nodiscard]] const MethodList& own() const { return *at(1); }

  [[nodiscard]] const MethodList* at(std::uint32_t height) const {
    return *array->reverse(height).begin();
  }

  [[nodiscard]] ListIndex* index() const noexcept { return extras ? extras->index.get() : nullptr; }

  /// For a shape with an index.
  [[nodiscard]] ListIndex::Extent extent() const noexcept { return {count, extras->drops}; }

  /// In search order: those that its lists adopt, and those that they adopt in turn.
  [[nodiscard]] std::span<ClassNode* const> protocol_classes() const noexcept {
    return extras ? extras->protocols : std::span<ClassNode* const>{};
  }

  ShapeExtras& ensure_extras();

  [[nodiscard]] GRAFT_API bool has_protocol(const ClassNode& protocol) const noexcept;

  Version since = 0;
  const Shape* previous = nullptr;
  ClassNode* superclass = nullptr;   // For a root's metaclass, the root itself.
  std::shared_ptr<ListArray> array;  // Shared with later shapes, which append to it.
  std::unique_ptr<ShapeExtras> extras;
  std::uint32_t count = 0;  // Of the array's entries that it has, dropped lists among them.
  Inheritance inheritance;
};

/// The lists of a shape that are still to come, on the way down. It is its own iterator. It keeps
/// a height and no pointer into the array, whose block a draft may replace between two guards.
class ListCursor {
 public:
  ListCursor(const Shape& shape, std::uint32_t height) noexcept : shape_(&shape), left_(height) {}

  [[nodiscard]] ListCursor begin() const noexcept { return *this; }
  [[nodiscard]] static std::default_sentinel_t end() noexcept { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const noexcept { return empty(); }
  [[nodiscard]] bool empty() const noexcept { return left_ == 0; }

  const MethodList* operator*() const { return shape_->at(height()); }
  ListCursor& operator++() noexcept {
    left_ = height() - 1;
    return *this;
  }

  void skip_all() noexcept { left_ = 0; }

  /// Of the next list.
  [[nodiscard]] std::uint32_t height() const noexcept {
    return is_indexed() ? shape_->index()->kept_from(left_, shape_->extent()) : left_;
  }

  [[nodiscard]] bool is_indexed() const noexcept { return shape_->index() != nullptr; }

  /// Moves past the next list with that name, or past all.
  Found next(NameProbe probe) {
    if (empty()) return {};
    if (is_indexed()) return jump_to(probe.name);
    for (const MethodList* list : shape_->array->reverse(left_)) {
      --left_;
      if (const Method* method = list->find(probe)) return {method, list};
    }
    return {};
  }

  /// The same, for a shape with an index.
  [[gnu::always_inline]] Found jump_to(NameId name) {
    const ListIndex::Entry* entry = shape_->index()->find(name, left_, shape_->extent());
    left_ = entry != nullptr ? entry->height - 1 : 0;
    if (entry == nullptr) return {};
    const MethodList* list = shape_->at(entry->height);
    const Method* method = entry->method.load(std::memory_order_relaxed);
    if (method == nullptr) [[unlikely]]
      method = list->find(NameProbe{name});
    return {method, list};
  }

 private:
  const Shape* shape_;
  std::uint32_t left_;
};

inline ListCursor Shape::lists() const noexcept { return {*this, count}; }

}  // namespace graft::detail
