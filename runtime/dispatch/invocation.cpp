// The part of an invocation that does not depend on its signature.
#include <graft/forwarding.hpp>

#include "runtime/dispatch/const_receiver.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/registry/selector_key.hpp"
#include "runtime/support/errors.hpp"
#include "runtime/support/finally.hpp"

namespace graft {

using detail::error;
using detail::quoted;
using detail::tag_name;

void Invocation::set_selector(const AnySelector& selector) {
  if (selector.key().space != selector_.key().space) {
    throw error(ErrorCode::signature_mismatch,
                "an invocation of {}, which is {}, cannot become {}, which is {}; read its "
                "arguments and use graft::send",
                quoted(selector_.name()), selector_.signature(), quoted(selector.name()),
                selector.signature());
  }
  selector_ = selector;
}

std::string Invocation::argument_type(std::size_t index) const {
  return tag_name(*argument_slot(index).tag);
}

void Invocation::send_to(detail::Receiver receiver) {
  auto* relay = typed_.relay;
  if (typed_.relay_to_const != nullptr && (receiver.is_const() || selector_.is_const())) {
    relay = typed_.relay_to_const;
  } else if (receiver.is_const()) {
    detail::require_const_selector(selector_.key());
    detail::require_const_forwarding(receiver.get(), selector_);
  }
  for (const Slot& slot : arguments_) static_cast<void>(read(slot, *slot.tag, true));
  const Ref<Object> alive{receiver.get()};  // The old result may be all that holds it.
  drop_result();
  const detail::Finally forget_moved{[this] {
    for (Slot& slot : arguments_) {
      if (slot.is_moved) slot.address = 0;
    }
  }};
  relay(*this, alive.get());
}

Invocation::Slot& Invocation::argument_slot(std::size_t index) const {
  if (index < arguments_.size()) return arguments_[index];
  throw error(ErrorCode::signature_mismatch, "{} is {}, and has no argument {}; they count from 0",
              quoted(selector_.name()), selector_.signature(), index);
}

std::string Invocation::describe(const Slot& slot) const {
  return fmt::format(
      "{} of {}, which is {},",
      &slot == &result_ ? "the result" : fmt::format("argument {}", &slot - arguments_.data()),
      quoted(selector_.name()), selector_.signature());
}

void Invocation::require_type(const Slot& slot, const std::type_info& tag) const {
  if (*slot.tag == tag) return;
  throw error(ErrorCode::signature_mismatch, "{} is {} and not {}", describe(slot),
              tag_name(*slot.tag), tag_name(tag));
}

std::uintptr_t Invocation::read(const Slot& slot, const std::type_info& tag, bool as_const) const {
  require_type(slot, tag);
  if (slot.is_const && !as_const) {
    throw error(ErrorCode::signature_mismatch, "{} is const; ask for const {}", describe(slot),
                tag_name(tag));
  }
  if (slot.address == 0) {
    throw error(
        ErrorCode::invalid_argument, "{} {}", describe(slot),
        &slot == &result_
            ? "is not set; send the invocation on first"
            : "has moved on with send_to; copy it before that, and substitute it to send again");
  }
  return slot.address;
}

void Invocation::point_at(Slot& slot, std::uintptr_t address, const std::type_info& tag,
                          bool is_const) {
  require_type(slot, tag);
  if (&slot == &result_ && typed_.destroy_result != nullptr) {
    throw error(ErrorCode::signature_mismatch, "{} is a value; use set_result", describe(slot));
  }
  if (is_const && !slot.is_const) {
    throw error(ErrorCode::signature_mismatch,
                "{} may be changed or moved from, so it cannot be something const", describe(slot));
  }
  slot.address = address;
}

void* Invocation::room_for_result(const std::type_info& tag) {
  require_type(result_, tag);
  if (typed_.destroy_result == nullptr) {
    throw error(ErrorCode::signature_mismatch, "{} is a reference; use set_result_reference",
                describe(result_));
  }
  drop_result();
  return typed_.result_room;
}

void Invocation::drop_result() noexcept {
  const std::uintptr_t address = std::exchange(result_.address, 0);
  if (address != 0 && typed_.destroy_result != nullptr) typed_.destroy_result(address);
}

}  // namespace graft
