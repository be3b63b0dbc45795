// Sending a message.
#pragma once

#include <type_traits>
#include <utility>

#include <graft/class.hpp>
#include <graft/detail/cache_layout.hpp>
#include <graft/detail/missed_send.hpp>
#include <graft/detail/receiver.hpp>
#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>
#include <graft/ref.hpp>
#include <graft/selector.hpp>

namespace graft {
namespace detail {

struct CacheReading {
  Cache* cache;
  Version since;  // No view before that may read the cache, and so none outside a scope.
};

[[gnu::always_inline]] inline CacheReading read_cache(Class& record) noexcept {
  // Acquire pairs with whoever installed the cache, and through them with the commit before:
  // `since` is not older than the cache, so a newer cache is never taken for an older view.
  Cache* cache = Access::cache(record).load(std::memory_order_acquire);
  return {cache, Access::since(record).load(std::memory_order_relaxed)};
}

[[gnu::always_inline]] inline Target probe(const Object* receiver,
                                           const AnySelector& selector) noexcept {
  if (receiver == nullptr) [[unlikely]]
    return {};
  const auto [cache, since] = read_cache(*Access::isa(*receiver));
  if (context.view < since) [[unlikely]]
    return {};
  const CacheKey key = selector.cache_key();
  Entry& entry = *address_in(cache, key);
  // Acquire pairs with the release that published the entry: the rest of it is written.
  const bool is_hit = entry.key.load(std::memory_order_acquire) == key;
  // Odds that make a miss the likeliest way out of a caller's loop. g++ then closes the loop with
  // this branch, so the call begins a block of instructions, where it is a cycle quicker.
  if (__builtin_expect_with_probability(static_cast<long>(is_hit), 1, 0.8) == 0) return {};
  Imp imp = entry.imp;
  asm("" : "+r"(imp));  // A call through memory is slower.
  if (imp == nullptr) std::unreachable();
  return {imp, &frame_of(cache, entry)};
}

template <class Result, class... Args>
[[gnu::noinline]] Result send_resolved_const(Object* self, const AnySelector& selector,
                                             Passed<Args>... args) {
  require_const_forwarding(self, selector);
  return send_resolved<Result, Args...>(self, selector, static_cast<Passed<Args>>(args)...);
}

}  // namespace detail

/// Calls the method that the receiver has for `selector` in this scope's view. It waits only for a
/// class's on_initialize hook. forwarding.hpp has what happens when there is no method.
///
/// A message to nil returns a value-initialised result, or throws `nil_result` if the type has
/// none. It also throws `no_scope`, `unknown_selector`, `signature_mismatch`, `foreign_object`,
/// std::bad_alloc on a first send, and whatever the method throws. A noexcept selector constrains
/// only its method: the send throws the same dispatch errors.
template <class Result, class... Args, bool IsConst>
[[gnu::always_inline]] inline Result send(
    detail::MutableReceiver receiver,
    const detail::TypedSelector<Result(Args...), IsConst>& selector,
    std::type_identity_t<Args>... args) {
  Object* self = receiver.get();
  const detail::Target target = detail::probe(self, selector);
  if (target.imp == nullptr) [[unlikely]]
    return detail::send_resolved<Result, Args...>(self, selector, static_cast<Args&&>(args)...);
  return detail::call<Result, Args...>(target, self, static_cast<Args&&>(args)...);
}

/// The same for a const receiver, which accepts only a const selector.
template <class Result, class... Args>
[[gnu::always_inline]] inline Result send(
    detail::ConstReceiver auto&& receiver,
    const detail::TypedSelector<Result(Args...), true>& selector,
    std::type_identity_t<Args>... args) {
  Object* self = detail::Receiver{receiver}.get();
  const detail::Target target = detail::probe(self, selector);
  if (target.imp == nullptr) [[unlikely]]
    return detail::send_resolved_const<Result, Args...>(self, selector,
                                                        static_cast<Args&&>(args)...);
  return detail::call<Result, Args...>(target, self, static_cast<Args&&>(args)...);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wc++26-extensions"
template <class Result, class... Args>
Result send(detail::ConstReceiver auto&& receiver,
            const detail::TypedSelector<Result(Args...), false>& selector,
            std::type_identity_t<Args>... args) =
    delete (
        "a const receiver accepts only const selectors; declare the selector as in "
        "Selector<long() const>, or send to a non-const receiver");
#pragma GCC diagnostic pop

}  // namespace graft
