#include "runtime/objects/side_record.hpp"

#include <memory>
#include <new>

#include <graft/concurrent/guard.hpp>
#include <graft/weak.hpp>

namespace graft::detail {

Attachment& AttachmentList::add(Attachment& fresh) noexcept {
  // The caller's guard keeps `head` from coming back as another attachment.
  for (Attachment* head = first();;) {
    if (Attachment* present = find_from(head, fresh.key_)) return *present;
    fresh.next_.store(head, std::memory_order_relaxed);
    if (head_.compare_exchange_weak(head, &fresh, std::memory_order_acq_rel,
                                    std::memory_order_acquire)) {
      return fresh;
    }
  }
}

void AttachmentList::remove(Attachment& member) noexcept {
  Attachment* const rest = after(member);
  Attachment* before = &member;
  // If this empties the list, its owner may free it at once; release orders our accesses first.
  if (head_.compare_exchange_strong(before, rest, std::memory_order_acq_rel,
                                    std::memory_order_acquire)) {
    return;
  }
  while (after(*before) != &member) before = after(*before);
  before->next_.store(rest, std::memory_order_release);
}

void AttachmentList::end_all() const noexcept {
  for (Attachment* member = first(); member != nullptr; member = after(*member)) member->end();
}

SideRecord& SideRecord::of(const Object& object) {
  auto& slot = header_of(object).type;
  const ObjectType* type = slot.load(std::memory_order_acquire);  // As in `find`.
  if (!type->is_side_record) {
    std::unique_ptr<SideRecord> fresh{new SideRecord{*type}};
    // Release pairs with the acquire in `find`, which a loser goes on to.
    if (slot.compare_exchange_strong(type, fresh.get(), std::memory_order_release,
                                     std::memory_order_relaxed)) {
      return *fresh.release();
    }
  }
  return *find(object);
}

void SideRecord::let_go(const Object& object) noexcept {
  SideRecord* record = find(object);
  // Acquire-release among the holders: nobody reads the block's count after it is freed.
  if (record->holders_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  void* block = block_of(&object, *record);
  if (record->defers_free_.load(std::memory_order_relaxed)) {
    record->dead_block_ = block;
  } else {
    concurrent::allocator().free(block);
  }
  if (record->dead_block_ == nullptr && record->attachments.first() == nullptr) {
    delete record;
  } else {
    concurrent::retire(*record, sizeof(SideRecord));
  }
}

void SideRecord::outlive(Object& dead) noexcept {
  ::new (&dead) Object;  // The block may last longer than the class that it names.
  if (concurrent::is_guarded()) find(dead)->attachments.end_all();
  let_go(dead);
}

void SideRecord::reclaim() noexcept {
  while (Attachment* attachment = attachments.first()) attachment->discard();
  if (dead_block_ != nullptr) concurrent::allocator().free(dead_block_);
  delete this;
}

Object* make_weak(Object& object) {
  require_made(object);
  auto& references = header_of(object).references;
  const std::uint64_t count = references.load(std::memory_order_relaxed);
  if (!is_alive(count)) return nullptr;
  SideRecord::of(object).hold();
  // The reference that keeps the object alive is released after this, so no later release sees a
  // bare 1 and takes itself for the sole owner.
  if ((count & weakly_referenced) == 0)
    references.fetch_or(weakly_referenced, std::memory_order_relaxed);
  return &object;
}

void copy_weak(const Object& object) noexcept { SideRecord::find(object)->hold(); }

void drop_weak(const Object& object) noexcept { SideRecord::let_go(object); }

}  // namespace graft::detail
