#include "runtime/foundation/calls/forwarder.hpp"

#include <objc/runtime.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/foundation/calls/invocation.hpp"
#include "runtime/objc/tables.hpp"

namespace graft::foundation {
namespace {

// The receiver of this thread's latest look-up of a forwarder, until the call. Only compared.
GRAFT_FAST_TLS std::uintptr_t expected_receiver = 0;

/// The encoding does not show that a small result is returned by address. That address then takes
/// the place of `self`, and the receiver arrives as `selector`.
void require_receiver_first(id self, SEL selector, const Signature& sent) {
  const std::uintptr_t receiver = std::exchange(expected_receiver, 0);
  if (receiver == 0 || receiver == reinterpret_cast<std::uintptr_t>(self) ||
      receiver != reinterpret_cast<std::uintptr_t>(selector)) {
    return;
  }
  raise(Fault::invalid_argument,
        "the result type {} cannot be forwarded, being packed, over-aligned or not trivially "
        "copyable; return it through a pointer parameter",
        sent.result.type);
}

/// A sender gets zero for a result of another size, which must not replace a number that was set.
void require_no_lost_result(Invocation& invocation, SEL selector, const Slot& sent_result) {
  const Slot& result = invocation.signature().result;
  if (sent_result.size == 0 || result.holds >= Slot::Holds::object) return;
  std::vector<char> bytes(result.size);
  invocation.get(result, bytes.data());
  if (std::ranges::all_of(bytes, [](char byte) { return byte == 0; })) return;
  raise(Fault::invalid_argument,
        "{} returns the type {}, but forwardInvocation: set a result of the type {}; return the "
        "message's own signature from methodSignatureForSelector:",
        sel_getName(selector), sent_result.type, result.type);
}

}  // namespace

void Forwarder::run(const Call& call) const {
  require_receiver_first(call.self(), call.selector(), *sent_);
  auto [object, invocation] = make_invocation_object(*answered_);
  const std::size_t shared = std::min(sent_->arguments.size(), answered_->arguments.size());
  for (std::size_t index = 0; index < shared; ++index) {
    const Slot& slot = answered_->arguments[index];
    if (slot.size == sent_->arguments[index].size) invocation->set(slot, call.arguments[index]);
  }
  deliver_invocation(call.self(), object.get());

  // libffi wants a small integer as a whole register. This takes the machine to be little-endian.
  const Slot& result = sent_->result;
  auto* bytes = static_cast<signed char*>(call.result);
  if (result.size != 0) std::memset(bytes, 0, std::max(result.size, sizeof(ffi_arg)));
  if (result.size == answered_->result.size) {
    invocation->get(answered_->result, bytes);
  } else {
    require_no_lost_result(*invocation, call.selector(), result);
  }
  if (result.holds == Slot::Holds::signed_integer && bytes[result.size - 1] < 0)
    std::fill(bytes + result.size, bytes + sizeof(ffi_arg), -1);

  if (invocation->retains()) autoreleased(std::move(object));  // It may own the result.
}

IMP forwarder_for(id receiver, SEL selector, const Signature& answered) {
  const IMP own = answered.forwarder().imp();
  expected_receiver = reinterpret_cast<std::uintptr_t>(receiver);
  // The sender's types say where the result goes, and so where the receiver is. A catch-all that
  // answers every selector with one signature must not have that taken for something else.
  const char* types = sel_getType_np(selector);
  const std::string& result = answered.result.type;
  if (types == nullptr || std::strncmp(types, result.c_str(), result.size()) == 0) return own;
  const Signature& sent = Signature::of(types);
  static_cast<void>(sent.forwarder());
  const std::array<const Signature*, 2> identity{&sent, &answered};
  return objc::interned_thunk<Forwarder>(objc::as_text(identity), types, sent, answered).imp();
}

}  // namespace graft::foundation
