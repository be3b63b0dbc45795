#include "runtime/objc/forwarding.hpp"

#include <objc/hooks.h>

#include <graft/objc.hpp>

#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/removed_methods.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/thunk.hpp"
#include "runtime/registry/log_deferral.hpp"
#include "runtime/support/no_fiber_switch.hpp"

id (*objc_proxy_lookup)(id, SEL) = nullptr;
objc_slot* (*__objc_msg_forward3)(id, SEL) = nullptr;
IMP (*__objc_msg_forward2)(id, SEL) = nullptr;

namespace graft::objc {
namespace {

/// A resolver that is running on this thread. It may well look for the method that it is to add.
class Resolving {
 public:
  Resolving(Class cls, SEL selector) noexcept
      : cls_(cls), key_(selector->key), outer_(std::exchange(innermost, this)) {}
  Resolving(const Resolving&) = delete;
  Resolving& operator=(const Resolving&) = delete;
  ~Resolving() { innermost = outer_; }

  [[nodiscard]] bool is_repeat() const noexcept {
    const Resolving* other = outer_;
    while (other != nullptr && (other->cls_ != cls_ || other->key_ != key_)) other = other->outer_;
    return other != nullptr;
  }

 private:
  static inline GRAFT_FAST_TLS const Resolving* innermost = nullptr;

  Class cls_;
  core::CacheKey key_;
  const Resolving* outer_;
  core::LogDeferral log_deferral_;  // Ends after `no_fiber_switch_`, since the sink may yield.
  core::NoFiberSwitch no_fiber_switch_;
};

class Relay final : public Thunk {
 public:
  Relay(const char* types, SEL selector) : Thunk(method_types(types)), selector_(selector) {}

 private:
  void run(const Call& call) const override {
    id target = forwarding_target(call.self(), selector_);
    const IMP method = target != nullptr ? graft_objc_lookup(&target, selector_)
                                         : last_resort(call.self(), selector_);
    call.pass_on(method, target != nullptr ? target : call.self(), selector_);
  }

  SEL selector_;
};

class Reporter final : public Thunk {
 public:
  Reporter(Class cls, SEL selector) : Thunk({}), cls_(cls), selector_(selector) {}

 private:
  void run(const Call& /*call*/) const override { throw_unrecognised(cls_, selector_); }

  Class cls_;
  SEL selector_;
};

/// An IMP for any arguments and result.
[[noreturn]] GRAFT_CALLS_BY_ABI void report_unrecognised(void* first, void* second, void* third) {
  const bool has_result_address = get_receiver_index(second) != 0;
  id receiver = static_cast<id>(has_result_address ? second : first);
  SEL selector = static_cast<SEL>(has_result_address ? third : second);
  Class cls = object_getClass(receiver);
  const IMP complaint = cls != nullptr ? find_imp(cls, known.does_not_recognize) : nullptr;
  if (complaint != nullptr) call<void>(complaint, receiver, known.does_not_recognize, selector);
  throw_unrecognised(cls, selector);
}

template <class Kind, class Pointer>
IMP thunk_for(Pointer pointer, SEL selector) {
  const std::array<const void*, 2> identity{pointer, selector->record};
  return interned_thunk<Kind>(as_text(identity), pointer, selector).imp();
}

}  // namespace

std::string describe(Class cls, SEL selector) {
  return core::describe_method(side_of(cls), class_getName(cls), sel_getName(selector));
}

void throw_unrecognised(Class cls, SEL selector) {
  refuse(ErrorCode::unknown_selector,
         "{}: unrecognised selector; the class has no such method, and nothing forwards it",
         describe(cls, selector));
}

bool ask_resolver(Class cls, SEL selector) {
  const bool of_class = is_meta(cls);
  SEL resolver = of_class ? known.resolve_class_method : known.resolve_instance_method;
  if (find_method(of_class ? cls : isa_of(cls), resolver) == nullptr) return false;
  const Resolving resolving{cls, selector};
  if (resolving.is_repeat()) return false;
  SEL missing = selector;
  send<BOOL>(record_of(node_of(cls).pair->node(Side::instance)), resolver, missing);
  return true;
}

id forwarding_target(id receiver, SEL selector) {
  id target = nullptr;
  if (const IMP asker = find_imp(class_of(receiver), known.forwarding_target))
    target = call<id>(asker, receiver, known.forwarding_target, selector);
  if ((target == nullptr || target == receiver) && objc_proxy_lookup != nullptr)
    target = objc_proxy_lookup(receiver, selector);
  return target != receiver ? target : nullptr;
}

IMP ask_hooks(id receiver, SEL selector) {
  const objc_slot* slot =
      __objc_msg_forward3 != nullptr ? __objc_msg_forward3(receiver, selector) : nullptr;
  if (slot != nullptr && slot->method != nullptr) return slot->method;
  return __objc_msg_forward2 != nullptr ? __objc_msg_forward2(receiver, selector) : nullptr;
}

IMP last_resort(id receiver, SEL selector) {
  if (const IMP imp = ask_hooks(receiver, selector)) return imp;
  if (const IMP imp = find_removed_method(class_of(receiver), selector)) return imp;
  return as_imp(&report_unrecognised);
}

IMP forward_in_place(id receiver, SEL selector) {
  id target = forwarding_target(receiver, selector);
  const char* types =
      method_getTypeEncoding(class_getInstanceMethod(object_getClass(target), selector));
  if (types == nullptr && target != nullptr) types = likely_types(selector);
  return types != nullptr ? thunk_for<Relay>(types, selector) : last_resort(receiver, selector);
}

IMP forwarding_imp(Class cls, SEL selector) {
  const char* types = likely_types(selector);
  if (types != nullptr &&
      (objc_proxy_lookup != nullptr || find_imp(cls, known.forwarding_target) != nullptr)) {
    if (const IMP relay = or_zero([&] { return thunk_for<Relay>(types, selector); })) return relay;
  }
  const IMP hooked = ask_hooks(nullptr, selector);
  return hooked != nullptr ? hooked : thunk_for<Reporter>(cls, selector);
}

}  // namespace graft::objc
