#include "runtime/objc/attachments.hpp"

#include <objc/objc-arc.h>
#include <objc/objc-sync.h>

#include <graft/weak.hpp>

#include "runtime/objc/associations.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/monitor.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/traits.hpp"
#include "runtime/objects/side_record.hpp"
#include "runtime/support/no_fiber_switch.hpp"

namespace graft::objc {
namespace {

struct Extras {
  Monitor monitor;
  Associations associations;
};

constinit char extras_key = 0;

class AttachedExtras final : public Extras,
                             public core::Attachment,
                             public concurrent::Retirable,
                             public concurrent::Allocated {
 public:
  explicit AttachedExtras(core::AttachmentList& list) noexcept
      : Attachment(&extras_key), list_(&list) {}

  void end() noexcept override {
    while (associations.clear()) {
    }
  }

 private:
  void discard() noexcept override {
    list_->remove(*this);
    concurrent::retire(*this, sizeof(AttachedExtras));
  }
  void reclaim() noexcept override { delete this; }

  core::AttachmentList* list_;
};

struct InternedExtras : core::Interned, Extras {};

AttachedExtras* attached_to(id object) {
  const core::SideRecord* record = core::SideRecord::find(core_object(object));
  if (record == nullptr) return nullptr;
  const concurrent::detail::Pin passes_other_attachments;
  return static_cast<AttachedExtras*>(record->attachments.find(&extras_key));
}

Extras* find_extras(id object) {
  if (traits_of_object(object).has(Trait::header)) [[likely]]
    return attached_to(object);
  return static_cast<InternedExtras*>(core::find_interned(&extras_key, as_text(object)));
}

[[gnu::noinline]] Extras& make_extras(id object) {
  if (!traits_of_object(object).has(Trait::header))
    return core::intern<InternedExtras>(&extras_key, as_text(object),
                                        [](InternedExtras& /*fresh*/) {});
  const concurrent::Guard guard;
  core::AttachmentList& list = core::SideRecord::of(core_object(object)).attachments;
  auto fresh = std::make_unique<AttachedExtras>(list);
  auto& winner = static_cast<AttachedExtras&>(list.add(*fresh));
  return &winner == fresh.get() ? *fresh.release() : winner;
}

Extras& extras_of(id object) {
  Extras* extras = find_extras(object);
  return extras != nullptr ? *extras : make_extras(object);
}

}  // namespace

void end_attachments(id object) noexcept {
  AttachedExtras* extras = concurrent::is_guarded() ? attached_to(object) : nullptr;
  if (extras == nullptr) return;
  extras->end();
  if (Monitor* monitor = held_for(object)) {
    core::copy_weak(core_object(object));
    monitor->keeps_block = true;
  }
}

}  // namespace graft::objc

using namespace graft::objc;

void objc_setAssociatedObject(id object, const void* key, id value, objc_AssociationPolicy policy) {
  if (object == nullptr) return;
  Extras* extras = value != nullptr ? &extras_of(object) : find_extras(object);
  if (extras == nullptr) return;
  if ((policy & OBJC_ASSOCIATION_COPY_NONATOMIC) == OBJC_ASSOCIATION_COPY_NONATOMIC) {
    value = copy_of(value);
  } else if (policy != OBJC_ASSOCIATION_ASSIGN) {
    value = objc_retain(value);
  }
  extras->associations.set(key, value, policy);
}

id objc_getAssociatedObject(id object, const void* key) {
  Extras* extras = find_extras(object);
  return extras != nullptr ? extras->associations.get(key) : nullptr;
}

void objc_removeAssociatedObjects(id object) {
  if (Extras* extras = find_extras(object)) extras->associations.clear();
}

int objc_sync_enter(id object) {
  if (object == nullptr) return OBJC_SYNC_SUCCESS;
  Monitor* monitor = held_for(object);
  if (monitor == nullptr) {
    monitor = &extras_of(object).monitor;
    monitor->mutex.lock();
    monitor->object = object;
    monitor->held_before = std::exchange(held_last, monitor);
    ++core::no_fiber_switch_depth;
  }
  ++monitor->depth;
  return OBJC_SYNC_SUCCESS;
}

int objc_sync_exit(id object) {
  if (object == nullptr) return OBJC_SYNC_SUCCESS;
  Monitor*& place = held_for(object);
  Monitor* monitor = place;
  if (monitor == nullptr) return OBJC_SYNC_NOT_OWNING_THREAD_ERROR;
  if (--monitor->depth != 0) return OBJC_SYNC_SUCCESS;
  place = monitor->held_before;
  --core::no_fiber_switch_depth;
  monitor->object = nullptr;  // So that it does not hide a leak from a leak checker.
  const bool keeps_block = monitor->keeps_block;
  monitor->mutex.unlock();
  if (keeps_block) core::drop_weak(core_object(object));
  return OBJC_SYNC_SUCCESS;
}
