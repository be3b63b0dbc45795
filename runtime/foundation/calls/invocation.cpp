#include "runtime/foundation/calls/invocation.hpp"

#include <objc/runtime.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstring>
#include <memory>

#include <graft/concurrent/allocator.hpp>

#include "runtime/objc/thunk.hpp"

namespace graft::foundation {
namespace {

bool can_be_held(const Slot& slot) noexcept { return slot.holds >= Slot::Holds::object; }

void* hold(const Slot& slot, void* value) {
  if (value == nullptr) return nullptr;
  if (slot.holds == Slot::Holds::object) return objc_retain(static_cast<id>(value));
  if (slot.holds == Slot::Holds::block) return objc_retainBlock(static_cast<id>(value));
  const std::size_t size = std::strlen(static_cast<const char*>(value)) + 1;
  return std::memcpy(concurrent::allocate(size), value, size);
}

void let_go(const Slot& slot, void* value) noexcept {
  if (slot.holds != Slot::Holds::c_string) {
    objc_release(static_cast<id>(value));
  } else if (value != nullptr) {
    concurrent::allocator().free(value);
  }
}

/// Or the method would take whatever the registers hold for the rest.
void require_all_arguments(const Signature& signature, SEL selector) {
  const std::string_view name = sel_getName(required(selector, "invocation's selector"));
  if (std::ranges::count(name, ':') + 2 <= std::ssize(signature.arguments)) return;
  raise(Fault::invalid_argument, "{:?} cannot be invoked with the signature {}, which is too short",
        name, signature.plain_text);
}

}  // namespace

Invocation& Invocation::make_in(void* room, const Signature& signature) noexcept {
  std::size_t size = room_for(signature);
  return *new (std::align(alignof(Invocation), sizeof(Invocation), room, size))
      Invocation{signature};
}

Invocation::~Invocation() {
  if (!retains_) return;
  for_each_slot([&](const Slot& slot) {
    if (can_be_held(slot)) let_go(slot, pointer_in(slot));
  });
}

void Invocation::get(const Slot& slot, void* value) noexcept {
  if (slot.size != 0) std::memcpy(value, place_of(slot), slot.size);
}

void Invocation::set(const Slot& slot, const void* value) {
  if (retains_ && can_be_held(slot)) {
    let_go(slot, std::exchange(pointer_in(slot), hold(slot, *static_cast<void* const*>(value))));
  } else if (slot.size != 0) {
    std::memcpy(place_of(slot), value, slot.size);
  }
}

void Invocation::retain_arguments() {
  if (std::exchange(retains_, true)) return;
  // The slots are emptied first, so that if a copy fails no unheld value is let go.
  boost::container::small_vector<std::pair<const Slot*, void*>, 8> values;
  for_each_slot([&](const Slot& slot) {
    if (can_be_held(slot)) values.emplace_back(&slot, std::exchange(pointer_in(slot), nullptr));
  });
  for (const auto& [slot, value] : values) pointer_in(*slot) = hold(*slot, value);
}

void Invocation::invoke() {
  const Slot& slot = signature_->result;
  // Apart from the frame, whose old result may have to be let go.
  boost::container::small_vector<std::max_align_t, 2> result(
      (slot.size / sizeof(std::max_align_t)) + 1);
  if (id target = pointer<id>(0)) {
    SEL selector = pointer<SEL>(1);
    require_all_arguments(*signature_, selector);
    // libffi may write to this array.
    boost::container::small_vector<void*, 16> places;
    for (const Slot& argument : signature_->arguments) places.push_back(place_of(argument));
    signature_->forwarder().call(reinterpret_cast<void (*)()>(objc_msg_lookup(target, selector)),
                                 result.data(), places.data());
  }
  set(slot, result.data());
}

}  // namespace graft::foundation
