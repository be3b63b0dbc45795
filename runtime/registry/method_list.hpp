// The lists that classes hold their methods in. A committed list does not change: giving a method
// another implementation is a new list in a new commit, which is what lets a scope keep the old
// one.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <graft/concurrent/atomic.hpp>
#include <graft/patch.hpp>
#include <graft/search.hpp>

#include "runtime/registry/dependant.hpp"
#include "runtime/registry/method_set.hpp"
#include "runtime/registry/name_filter.hpp"
#include "runtime/registry/rank.hpp"

namespace graft::detail {

inline constexpr std::array both_sides{Side::instance, Side::meta};

/// One applied version of a patch, as its method lists know it.
struct Owner {
  enum class Fate : std::uint8_t { stays, replaced, removed };

  /// As in `patch "sale"`, followed by its file if it has one.
  [[nodiscard]] std::string describe() const;

  String name;
  String file;
  Rank rank;
  Fate fate = Fate::stays;  // In the commit that is being planned. Under the commit lock.
};

std::string describe_patch(std::string_view name, std::string_view file);
GRAFT_API std::string describe_method(Side side, std::string_view class_name,
                                      std::string_view selector);

/// A protocol that a class adopts, in its own list or in a category.
struct Adoption : Dependant<Adoption> {
  ClassNode* protocol = nullptr;
  const MethodList* list = nullptr;
};

struct ReleaseList {
  void operator()(const MethodList* list) const noexcept;
};

/// One of a list's holders: its patch, or a removed class. A std::shared_ptr and the means to get
/// one from the list would cost each class 48 bytes more.
using SharedList = std::unique_ptr<const MethodList, ReleaseList>;

/// A class's own methods, or a category. It keeps its class's record, for its name and identity.
class GRAFT_API MethodList : public concurrent::Allocated {
 public:
  /// `set` may be null for no methods.
  MethodList(std::shared_ptr<const MethodSet> set, std::shared_ptr<const Owner> patch,
             ClassNode& node, bool category, std::span<ClassNode* const> protocols);
  MethodList(const MethodList&) = delete;
  MethodList& operator=(const MethodList&) = delete;
  ~MethodList();

  /// For a new list, or one whose holder cannot let go meanwhile.
  [[nodiscard]] SharedList share() const noexcept {
    holders_.fetch_add(1, std::memory_order_relaxed);
    return SharedList{this};
  }

  /// Sorted by name.
  [[nodiscard]] std::span<const Method> methods() const noexcept {
    return {set_ ? set_->first() : nullptr, method_count_};
  }

  [[nodiscard]] const Method* find(NameProbe probe) const noexcept {
    if (!filter_.may_hold(probe)) [[likely]]
      return nullptr;
    // A binary search with no branch on the names, which a processor could not predict.
    const Method* low = set_->first();
    for (std::uint32_t left = method_count_; left > 1; left -= left / 2) {
      const Method* middle = low + (left / 2);
      low = middle->name <= probe.name ? middle : low;
    }
    return low->name == probe.name ? low : nullptr;
  }

  [[nodiscard]] const ListFilter& filter() const noexcept { return filter_; }

  [[nodiscard]] const Rank& rank() const noexcept { return owner->rank; }

  /// Whether it comes after `other` among the lists of one class.
  [[nodiscard]] bool is_under(const MethodList& other) const noexcept {
    return other.is_category && (!is_category || rank() < other.rank());
  }

  /// The hooks or the requirements.
  [[nodiscard]] std::span<const Method> with_role(Role role) const noexcept {
    return set_ ? set_->with_role(role) : std::span<const Method>{};
  }

  /// For a caller that has one of its methods or hooks.
  [[nodiscard]] const MethodSet& set() const noexcept { return *set_; }
  [[nodiscard]] const std::shared_ptr<const MethodSet>& shared_set() const noexcept { return set_; }

  /// In the order in which they were declared.
  [[nodiscard]] std::span<Adoption> adoptions() const noexcept {
    return {adoptions_, adoption_count_};
  }

  /// As in `-[Cart total]`.
  [[nodiscard]] std::string describe(const Method& method) const;
  [[nodiscard]] MethodInfo info(const Method& method) const;

 private:
  friend ReleaseList;

  ListFilter filter_;

  std::shared_ptr<const MethodSet> set_;
  Adoption* adoptions_ = nullptr;
  mutable concurrent::Atomic<std::uint32_t> holders_{0};
  std::uint32_t method_count_ = 0;
  std::uint16_t adoption_count_ = 0;

 public:
  const bool is_category;
  /// Its on_initialize hook has yet to return. dispatch/initialization.cpp has the protocol.
  mutable concurrent::Atomic<bool> awaits_initialization{false};
  ClassNode* const holder;
  const std::shared_ptr<const Owner> owner;
};

}  // namespace graft::detail
