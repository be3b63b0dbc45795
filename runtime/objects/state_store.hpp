// The values of one named state, which all versions of its patch share.
//
// A value is in two lists: its holder's, where readers find it, and its store's, so that the end of
// the state finds it. A guarded thread that sees the store open may read values and add them. The
// store is closed and, one grace period later, swept: by then nobody uses or adds a value.
//
//   1. A value is destroyed by whoever first sets its `ended_`: its dying object, or the collector.
//   2. Only the collector unlinks a value, from both lists at once, whether it is sweeping the
//      store or freeing a dead object's side record. So a value in one list has both owners.
//   3. Its memory is freed a grace period after that, when no thread is passing over it in its
//      holder's list or running its destructor.
#pragma once

#include <cstddef>
#include <memory>

#include <graft/state.hpp>

#include "runtime/objects/side_record.hpp"
#include "runtime/registry/dependant.hpp"

namespace graft::detail {

class StateStore;

/// Its links are those of the store's `arrivals_`, and then of its `enrolled_`.
class StateValue final : public Attachment,
                         private concurrent::Retirable,
                         public Dependant<StateValue> {
 public:
  [[nodiscard]] void* contents() const noexcept { return contents_; }

  void end() noexcept override;
  void discard() noexcept override;

 private:
  friend class StateStore;

  StateValue(std::shared_ptr<StateStore> store, AttachmentList& holder, void* contents,
             const ValueRecipe& recipe) noexcept;

  void reclaim() noexcept override;

  void* contents_;  // In this block, after the members.
  std::shared_ptr<StateStore> store_;
  AttachmentList* holder_;
  void (*destruct_)(void*) noexcept;
  CodeUses* code_;
  concurrent::Atomic<bool> ended_{false};
};

class StateStore : public std::enable_shared_from_this<StateStore> {
 public:
  StateStore(std::size_t size, std::size_t alignment) noexcept
      : size_(size), alignment_(alignment) {}

  /// Keeps a new store open. It is closed and swept after the last copy has gone.
  static std::shared_ptr<StateStore> open(std::size_t size, std::size_t alignment);

  [[nodiscard]] bool is_open() const noexcept { return open_.load(std::memory_order_relaxed); }

  // For a thread that has seen the store open in its current scope. `object` is null for the
  // patch's own value.

  [[nodiscard]] void* find(const Object* object) const noexcept {
    const AttachmentList* holder = &own_;
    if (object != nullptr) {
      const SideRecord* record = SideRecord::find(*object);
      if (record == nullptr) return nullptr;
      holder = &record->attachments;
    }
    const Attachment* found = holder->find(this);
    return found != nullptr ? static_cast<const StateValue*>(found)->contents() : nullptr;
  }

  /// Returns the new value, or the one that another thread added first.
  void* make(const Object* object, const ValueRecipe& recipe);

 private:
  friend class StateValue;
  class Closer;

  void sweep() noexcept;
  void enrol_arrivals() noexcept;

  std::size_t size_;
  std::size_t alignment_;
  concurrent::Atomic<bool> open_{true};
  AttachmentList own_;

  // A line apart from what every reader reads.
  alignas(64) concurrent::Atomic<StateValue*> arrivals_{nullptr};
  StateValue* enrolled_ = nullptr;  // The collector's.
};

}  // namespace graft::detail
