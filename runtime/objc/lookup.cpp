#include "runtime/objc/lookup.hpp"

#include <objc/objc-arc.h>

#include <exception>
#include <set>
#include <utility>

#include <graft/send.hpp>

#include "concurrent/checker/hooks.hpp"
#include "concurrent/immortal.hpp"
#include "runtime/dispatch/initialization.hpp"
#include "runtime/dispatch/route.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/forwarding.hpp"
#include "runtime/objc/methods.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/traits.hpp"
#include "runtime/registry/cache.hpp"

namespace graft::objc {

constinit Atomic<Class> graft_objc_tagged_classes[tag_bits + 1]{};
constinit Atomic<id> graft_objc_nil_receiver{nullptr};

namespace {

/// `Read` of the cached target, whose `imp` may be null. If the cache does not say, it unpins and
/// returns `Otherwise(cls, selector)`.
template <auto Read, auto Otherwise>
[[gnu::always_inline]] inline auto read_cached(Class cls, SEL selector) {
  {
    const concurrent::detail::Pin pin;
    if (const core::Cache* cache = usable_cache(cls)) [[likely]] {
      if (const auto target = core::find_entry(cache, selector->key)) [[likely]]
        return Read(*target);
    }
  }
  return Otherwise(cls, selector);
}

[[gnu::noinline]] IMP search_imp(Class cls, SEL selector) {
  const core::ClassNode& node = node_of(cls);
  return core::in_scope([&] {
    const IMP imp = imp_of(resolve_in(node, key_of(selector)));
    return catch_up_with_initialize(cls) ? imp_of(resolve_in(node, key_of(selector))) : imp;
  });
}

[[gnu::noinline]] Method search_method(Class cls, SEL selector) {
  if (is_disposed(cls)) return nullptr;
  if (current_view() != core::no_view) catch_up_with_initialize(cls);
  return with_view_of(cls, [&](const core::ClassNode& node, core::View view) -> Method {
    const core::Found found = core::Search{node, view}.next(key_of(selector).name_id);
    Method method = method_for(found);
    // For the next time. That would run a class's hooks, or refuse a C++ method that does not fit.
    if ((method != nullptr || !found) && core::is_initialized(*node.pair, view))
      resolve_in(node, key_of(selector));
    return method;
  });
}

id return_nil(id /*self*/, SEL /*selector*/) noexcept { return nullptr; }

/// Sent to nil, these must not change the nil receiver's own count.
bool counts(SEL selector) noexcept {
  return std::ranges::any_of(
      std::array{known.retain, known.release, known.autorelease, known.dealloc},
      [selector](SEL one) { return one->key == selector->key; });
}

Class class_of_receiver(id receiver, SEL selector) {
  if (Class cls = class_of(receiver)) return cls;
  refuse(ErrorCode::unknown_class,
         "{:?} was sent to a tagged pointer, such as a short string literal, and tag {} has no "
         "class; give it one with objc_registerSmallObjectClass_np",
         sel_getName(selector), reinterpret_cast<std::uintptr_t>(receiver) & tag_bits);
}

/// What a send to an instance of `cls` calls, or null if the message has to be forwarded.
IMP find_for_send(Class cls, SEL selector) {
  if (const IMP wrapper = find_temporary_view_wrapper(cls, selector)) return wrapper;
  return find_or_resolve<find_imp>(cls, selector);
}

// It is set only between a look-up's return and the call of its IMP.
thread_local std::exception_ptr deferred_exception;

/// An IMP for any arguments and result.
[[noreturn]] GRAFT_CALLS_BY_ABI void throw_deferred_exception() {
  if (deferred_exception) std::rethrow_exception(std::exchange(deferred_exception, nullptr));
  refuse(ErrorCode::unknown_selector,
         "this IMP is from a look-up that failed, and it throws that exception once, on the "
         "look-up's thread; look the method up again");
}

/// Clang compiles a look-up as a call that cannot throw, so an exception from it would skip the
/// sender's handlers and cleanups. The IMP throws it instead, which the sender calls next.
template <auto LookUp, class... Args>
[[gnu::noinline]] IMP look_up_deferring_exception(Args... args) {
  try {
    return LookUp(args...);
  } catch (...) {
    deferred_exception = std::current_exception();
    if (!deferred_exception) throw;  // Thread cancellation, or another language's exception.
    return as_imp(&throw_deferred_exception);
  }
}

IMP look_up_for_fixed_receiver(id receiver, SEL selector) {
  const IMP imp = find_for_send(class_of_receiver(receiver, selector), selector);
  return imp != nullptr ? imp : forward_in_place(receiver, selector);
}

[[gnu::noinline]] IMP look_up_slowly(id* receiver_address, SEL selector) {
  id& receiver = *receiver_address;
  // Acquire pairs with _objc_setNilReceiver.
  if (receiver == nullptr && !counts(selector))
    receiver = graft_objc_nil_receiver.load(std::memory_order_acquire);
  if (receiver == nullptr) return as_imp(&return_nil);
  for (std::size_t hops = 0; hops < core::most_hops; ++hops) {
    Class cls = class_of_receiver(receiver, selector);
    if (const IMP imp = find_for_send(cls, selector)) return imp;
    id target = forwarding_target(receiver, selector);
    if (target == nullptr) return last_resort(receiver, selector);
    receiver = target;
  }
  core::throw_forwarding_loop(describe(class_of(receiver), selector));
}

/// Null unless the receiver's method is in its first or second cache entry.
[[gnu::always_inline]] inline IMP probe_receiver(id receiver, SEL selector) noexcept {
  if (receiver == nullptr || is_tagged(receiver)) [[unlikely]]
    return nullptr;
  return read_nearby<imp_of>(isa_of(receiver), selector);
}

/// Nil for a C++ class, which has it in its shapes alone.
Class superclass_in_record(Class cls) noexcept {
  // Acquire pairs with link_to_superclass: that record is complete.
  return is_cpp(cls) ? nullptr : cls->superclass.load(std::memory_order_acquire);
}

/// Clang names the superclass only. The caller's is the class just under that, on the way up from
/// the receiver's. Nil if there is none.
template <Class (*SuperclassOf)(Class)>
Class caller_of_super(Class of_receiver, Class superclass) {
  for (Class cls = of_receiver; cls != nullptr;) {
    Class above = SuperclassOf(cls);
    if (above == superclass) return cls;
    cls = above;
  }
  return nullptr;
}

/// The caller's protocol classes come first.
IMP find_imp_after_caller(Class of_receiver, Class superclass, SEL selector) {
  Class caller = caller_of_super<class_getSuperclass>(of_receiver, superclass);
  if (caller == nullptr || !traits_of(caller).has(Trait::own_protocol_classes))
    return find_imp(superclass, selector);
  const IMP in_protocol =
      with_view_of(caller, [&](const core::ClassNode& node, core::View view) -> IMP {
        core::Search search{node, view};
        while (const core::MethodList* list = search.next_list_in_level()) {
          if (list->holder == &node) continue;
          if (const core::Method* method = list->find(core::NameProbe{key_of(selector).name_id}))
            return imp_for({method, list});
        }
        return nullptr;
      });
  return in_protocol != nullptr ? in_protocol : find_imp(superclass, selector);
}

IMP look_up_super_slowly(id receiver, Class superclass, SEL selector) {
  if (receiver == nullptr) return as_imp(&return_nil);
  Class cls = class_of_receiver(receiver, selector);
  const auto find = [&] {
    return traits_of(cls).has(Trait::protocol_classes)
               ? find_imp_after_caller(cls, superclass, selector)
               : find_imp(superclass, selector);
  };
  IMP imp = find();
  if (imp == nullptr && ask_resolver(superclass, selector)) imp = find();
  return imp != nullptr ? imp : forward_in_place(receiver, selector);
}

/// Whether a send to super is known to start at the superclass, and not in a protocol class.
[[gnu::always_inline]] inline bool starts_at_superclass(Class of_receiver,
                                                        Class superclass) noexcept {
  if (known_traits_in_view(of_receiver).lacks(Trait::protocol_classes)) [[likely]]
    return true;
  Class caller = caller_of_super<superclass_in_record>(of_receiver, superclass);
  return caller != nullptr && known_traits_in_view(caller).lacks(Trait::own_protocol_classes);
}

}  // namespace

core::Target resolve_in(const core::ClassNode& node, const core::SelectorKey& selector) {
  const core::TemporaryView temporary_view{core::get_temporary_version(*node.pair)};
  Object stand_in;
  core::Access::set_isa(stand_in, *node.record);
  const AnySelector any{selector};
  const core::Target at_home = core::probe(&stand_in, any);
  return at_home.imp != nullptr ? at_home : core::resolve(&stand_in, any);
}

IMP find_imp_further(Class cls, SEL selector) {
  return read_cached<imp_of, search_imp>(cls, selector);
}

Method find_method(Class cls, SEL selector) {
  return read_cached<method_of, search_method>(cls, selector);
}

id copy_of(id object) { return object != nullptr ? send<id>(object, known.copy) : nullptr; }

IMP graft_objc_probe(const id* receiver, SEL selector) noexcept {
  Class cls = *receiver != nullptr ? class_of(*receiver) : nullptr;
  const bool pins_quietly = concurrent::detail::this_thread.pin != nullptr &&
                            !concurrent::detail::readers_collect.load(std::memory_order_relaxed);
  if (cls == nullptr || !pins_quietly) return nullptr;
  return read_cached<imp_of, [](Class, SEL) static { return IMP{}; }>(cls, selector);
}

IMP graft_objc_lookup(id* receiver, SEL selector) {
  if (const IMP imp = probe_receiver(*receiver, selector)) [[likely]]
    return imp;
  return look_up_slowly(receiver, selector);
}

}  // namespace graft::objc

using namespace graft::objc;

IMP objc_msg_lookup(id receiver, SEL selector) {
  if (receiver == nullptr) return as_imp(&return_nil);
  if (const IMP imp = probe_receiver(receiver, selector)) [[likely]]
    return imp;
  return look_up_deferring_exception<look_up_for_fixed_receiver>(receiver, selector);
}

IMP objc_msg_lookup_super(objc_super* super, SEL selector) {
  id receiver = super->receiver;
  Class superclass = super->super_class;
  if (receiver == nullptr || is_tagged(receiver)) [[unlikely]]
    return look_up_deferring_exception<look_up_super_slowly>(receiver, superclass, selector);
  if (starts_at_superclass(isa_of(receiver), superclass)) [[likely]] {
    if (const IMP imp = read_nearby<imp_of>(superclass, selector)) [[likely]]
      return imp;
  }
  return look_up_deferring_exception<look_up_super_slowly>(receiver, superclass, selector);
}

objc_slot* objc_msg_lookup_sender(id* receiver, SEL selector, id /*sender*/) {
  static GRAFT_FAST_TLS objc_slot slot{};
  const IMP cached = probe_receiver(*receiver, selector);
  slot.method =
      cached != nullptr ? cached : look_up_deferring_exception<look_up_slowly>(receiver, selector);
  return &slot;
}

id _objc_setNilReceiver(id receiver) {
  // Another thread may be about to send to the old one, so none is ever released.
  static graft::concurrent::Immortal<std::set<id>> kept;
  graft::concurrent::checker::anchor(objc_retain(receiver));
  const TableLock lock;
  kept->insert(receiver);
  return graft_objc_nil_receiver.exchange(receiver, std::memory_order_acq_rel);
}

id _objc_getNilReceiver() { return graft_objc_nil_receiver.load(std::memory_order_acquire); }

BOOL objc_registerSmallObjectClass_np(Class cls, uintptr_t tag) {
  if (cls == nullptr || tag == 0 || tag > tag_bits) return NO;
  Class present = nullptr;
  return as_bool(graft_objc_tagged_classes[tag].compare_exchange_strong(
                     present, cls, std::memory_order_release, std::memory_order_relaxed) ||
                 present == cls);
}

/// On entry to a direct class method.
extern "C" GRAFT_API void objc_send_initialize(id cls) { find_imp(isa_of(cls), known.initialize); }
