// Finding the method for a message, in the core's caches and by the core's search.
//
// A thread in a scope uses a cache as a C++ send does. One outside any scope pins itself for the
// look-up alone, and needs no view: a cache is only filled after the commit that it belongs to is
// published, and the next commit takes it out before it publishes, so whatever a thread finds in
// the cache that it has just loaded was the newest answer at that moment. The IMP stays good
// without the pin, since Objective-C code and thunks are never unmapped.
#pragma once

#include <bit>
#include <climits>
#include <cstddef>

#include <graft/scope.hpp>

#include "runtime/dispatch/resolve.hpp"
#include "runtime/objc/classes.hpp"
#include "runtime/objc/newer_class.hpp"
#include "runtime/objc/records.hpp"
#include "runtime/registry/cache.hpp"

namespace graft::objc {

extern "C" {  // For the trampolines.
extern Atomic<Class> graft_objc_tagged_classes[tag_bits + 1];
extern Atomic<id> graft_objc_nil_receiver;

/// A method from the cache, or null. It calls nothing outside graft, and so leaves the upper halves
/// of the vector registers alone.
IMP graft_objc_probe(const id* receiver, SEL selector) noexcept;

/// All of a send but the call. It may change the receiver.
IMP graft_objc_lookup(id* receiver, SEL selector);

/// A copy of objc_msgSend for the runtime's messages. A jump is slower once it has had two targets.
id graft_objc_send_own(id receiver, SEL selector, ...);
}

/// Nil for a tag that has no class. The object is not nil.
inline Class class_of(id object) noexcept {
  const std::uintptr_t tag = reinterpret_cast<std::uintptr_t>(object) & tag_bits;
  // Acquire pairs with objc_registerSmallObjectClass_np.
  return tag == 0 ? isa_of(object) : graft_objc_tagged_classes[tag].load(std::memory_order_acquire);
}

/// For an IMP that takes any message: the index of the receiver among its integer arguments. That
/// is 1 if the address for a structure result comes first, and otherwise 0.
inline std::size_t get_receiver_index(void* second_argument) noexcept {
  id object = static_cast<id>(second_argument);
  if (object == nullptr || is_tagged(object)) return 1;
  static_assert(std::endian::native == std::endian::little);
  const auto first_word = reinterpret_cast<std::uintptr_t>(isa_of(object));
  return first_word >> (CHAR_BIT * offsetof(objc_selector, mark)) == objc_selector::registered_mark
             ? 0
             : 1;
}

/// Calls `work(node, view)` in a scope whose view has the class.
template <class Work>
decltype(auto) with_view_of(Class cls, Work work) {
  const core::ClassNode& node = node_of(cls);
  return core::in_scope([&] {
    const core::TemporaryView temporary_view{core::get_temporary_version(*node.pair)};
    return work(node, core::view_of_living(node));
  });
}

/// Null unless the thread's view may use it. The thread is pinned.
[[gnu::always_inline]] inline const core::Cache* usable_cache(Class cls) noexcept {
  // As in core::read_cache.
  const core::Cache* cache = cls->cache.load(std::memory_order_acquire);
  return is_too_new(cls->since.load(std::memory_order_relaxed)) ? nullptr : cache;
}

inline IMP imp_of(core::Target target) noexcept { return reinterpret_cast<IMP>(target.imp); }

inline Method method_of(core::Target target) noexcept {
  return target.imp != nullptr ? static_cast<Method>(const_cast<void*>(target.frame->closure))
                               : nullptr;
}

/// `Read` of a method that is in its first or second place in the cache, as most are, or else null.
template <auto Read>
[[gnu::always_inline]] inline auto read_nearby(Class cls, SEL selector) noexcept {
  using Result = decltype(Read(core::Target{}));
  return concurrent::detail::read_briefly([=]() __attribute__((always_inline)) -> Result {
    const core::Cache* cache = usable_cache(cls);
    if (cache == nullptr) [[unlikely]]
      return nullptr;
    const core::CacheKey key = selector->key;
    core::Entry* entry = core::address_in(cache, key);
    // Each acquire pairs with the release that published the entry.
    if (entry->key.load(std::memory_order_acquire) != key) [[unlikely]] {
      entry = core::address_in(cache, key ^ core::entry_size);
      if (entry->key.load(std::memory_order_acquire) != key) return nullptr;
    }
    return Read({entry->imp, &core::frame_of(cache, *entry)});
  });
}

/// As a C++ send finds it, which fills the cache. The thread is in a scope.
core::Target resolve_in(const core::ClassNode& node, const core::SelectorKey& selector);

[[gnu::noinline]] IMP find_imp_further(Class cls, SEL selector);

/// What a send to an instance of `cls` would run, after any +initialize. Null if there is no
/// method.
[[gnu::always_inline]] inline IMP find_imp(Class cls, SEL selector) {
  if (const IMP imp = read_nearby<imp_of>(cls, selector)) [[likely]]
    return imp;
  return find_imp_further(cls, selector);
}

/// Runs no +initialize and no resolver. Null if there is none.
Method find_method(Class cls, SEL selector);

/// Sends -copy, but not to the nil receiver.
id copy_of(id object);

template <class Result, class... Args>
GRAFT_CALLS_BY_ABI Result call(IMP imp, id self, SEL selector, Args... args) {
  return reinterpret_cast<Result (*)(id, SEL, Args...)>(reinterpret_cast<void (*)()>(imp))(
      self, selector, args...);
}

template <class Function>
IMP as_imp(Function* function) noexcept {
  return reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(function));
}

/// For arguments and results that are pointers.
template <class Result, class... Args>
Result send(id receiver, SEL selector, Args... args) {
#ifdef __x86_64__
  const IMP imp = graft_objc_send_own;
#else
  const IMP imp = graft_objc_lookup(&receiver, selector);
#endif
  return call<Result>(imp, receiver, selector, args...);
}

}  // namespace graft::objc
