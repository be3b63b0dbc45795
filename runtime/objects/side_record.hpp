// What only some objects need: a count of weak references, and values that others attach.
//
// The record takes the place of the object's type in its header, by compare-and-swap, and is a copy
// of that type, so nothing else has to know. From then on it owns the object's block. The living
// object holds the record, and so does each weak reference; the last holder frees the block.
//
// Guarded threads read a list of attachments and push at its head. Only the collector takes one
// out, and it retires what it takes, so a reader that stands on it can go on.
#pragma once

#include <cstdint>

#include <graft/class.hpp>
#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/object.hpp>

namespace graft::detail {

class Attachment {
 public:
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  /// The object's destructor has returned. The caller is in a scope, and holds no lock.
  virtual void end() noexcept = 0;

  /// Takes itself out of its list, and retires itself. The caller is the collector. `end` has not
  /// been called if the thread that destroyed the object could not open a scope.
  virtual void discard() noexcept = 0;

 protected:
  explicit Attachment(const void* key) noexcept : key_(key) {}
  ~Attachment() = default;

 private:
  friend class AttachmentList;

  const void* key_;
  concurrent::Atomic<Attachment*> next_{nullptr};
};

/// One attachment for each key. Lock-free. Every acquire here pairs with the release that linked
/// the attachment in that place: it is complete.
class GRAFT_API AttachmentList {
 public:
  [[nodiscard]] Attachment* first() const noexcept { return head_.load(std::memory_order_acquire); }

  [[nodiscard]] Attachment* find(const void* key) const noexcept { return find_from(first(), key); }

  /// Adds `fresh`, unless one with its key is there. Returns the one that is in the list.
  Attachment& add(Attachment& fresh) noexcept;

  /// For the collector only.
  void remove(Attachment& member) noexcept;

  void end_all() const noexcept;

 private:
  static Attachment* after(const Attachment& member) noexcept {
    return member.next_.load(std::memory_order_acquire);
  }

  static Attachment* find_from(Attachment* member, const void* key) noexcept {
    while (member != nullptr && member->key_ != key) member = after(*member);
    return member;
  }

  concurrent::Atomic<Attachment*> head_{nullptr};
};

class GRAFT_API SideRecord final : public ObjectType,
                                   public concurrent::Retirable,
                                   public concurrent::Allocated {
 public:
  /// Null if the object has none. The caller keeps the object alive, or holds its record.
  static SideRecord* find(const Object& object) noexcept {
    // Acquire pairs with the release in `of`: the record is complete.
    const ObjectType* type = header_of(object).type.load(std::memory_order_acquire);
    if (!type->is_side_record) return nullptr;
    return const_cast<SideRecord*>(static_cast<const SideRecord*>(type));
  }

  /// The record of an object that the caller keeps alive, or is destroying. Throws std::bad_alloc.
  static SideRecord& of(const Object& object);

  /// For one who holds the record already, or keeps the object alive.
  void hold() noexcept { holders_.fetch_add(1, std::memory_order_relaxed); }

  /// For the same. The block will outlast the guards that are open when its last holder lets go, so
  /// a guarded thread may read the count through another's weak reference.
  void defer_free() noexcept {
    // The caller's own letting go orders this before the last holder's look.
    if (!defers_free_.load(std::memory_order_relaxed))
      defers_free_.store(true, std::memory_order_relaxed);
  }

  /// `object` may be dead. The record does not point to it, so that a value which a patch holds
  /// does not hide a leaked object from a leak checker.
  static void let_go(const Object& object) noexcept;

  /// Once the object's destructor has returned: ends the attachments and gives up its hold.
  static void outlive(Object& dead) noexcept;

  AttachmentList attachments;

 private:
  explicit SideRecord(const ObjectType& type) noexcept : ObjectType(type) {
    is_side_record = true;
    is_ordinary = false;
  }

  void reclaim() noexcept override;

  concurrent::Atomic<std::uint64_t> holders_{1};
  concurrent::Atomic<bool> defers_free_{false};
  void* dead_block_ = nullptr;
};

}  // namespace graft::detail
