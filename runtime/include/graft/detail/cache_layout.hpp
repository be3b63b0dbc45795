// The part of a dispatch cache that the inline send reads. registry/cache.hpp has the protocol.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <graft/concurrent/atomic.hpp>
#include <graft/detail/coroutine_wrapper.hpp>

namespace graft {

class Object;

namespace detail {

/// Identifies a selector's name and signature. It is a multiple of sizeof(Entry), so that masking
/// it gives a byte offset. Zero is a selector whose constructor has not run.
using CacheKey = std::uint32_t;
inline constexpr CacheKey vacant_key = ~CacheKey{0};

using Imp = void (*)();

struct Link;
class MethodList;
struct SelectorKey;

/// What a method is given besides `self` and its arguments. Most never look at it.
struct Frame {
  const void* closure = nullptr;  // The method's function object, if it has state.
  const Link* next = nullptr;     // What `next` calls, if the method takes it.
};

/// A method that is ready to call, or none.
struct Target {
  Imp imp = nullptr;
  const Frame* frame = nullptr;
};

/// One step of a chain: the methods that `next` reaches from one method, side by side in memory.
/// If the last of them takes `next` too, a link with no `imp` ends the chain.
struct Link {
  Frame frame;
  Imp imp = nullptr;
  const MethodList* caller = nullptr;  // Holds the method whose `next` this is.
  const SelectorKey* selector = nullptr;
  const MethodList* list = nullptr;  // Holds `imp`.
};

struct Entry {
  concurrent::Atomic<CacheKey> key{vacant_key};
  bool owns_next = false;  // A copy in a larger cache does not.
  Imp imp = nullptr;
};
static_assert(sizeof(Entry) == sizeof(Frame));

/// A `Cache*` is the address of a power-of-two number of entries, with a shift in its five low bits
/// that gives their mask. So a send reads nothing of a cache but the one entry. Their frames follow
/// the entries, where they take no room in the processor's cache until a method wants one.
struct Cache;
inline constexpr std::uintptr_t cache_shift_bits = 31;

inline Entry* first_entry(const Cache* cache) noexcept {
  return reinterpret_cast<Entry*>(reinterpret_cast<std::uintptr_t>(cache) & ~cache_shift_bits);
}

/// One less than the size of the entries in bytes.
inline CacheKey mask_of(const Cache* cache) noexcept {
  return ~CacheKey{0} >> (reinterpret_cast<std::uintptr_t>(cache) & cache_shift_bits);
}

inline Entry* address_in(const Cache* cache, CacheKey offset) noexcept {
  return reinterpret_cast<Entry*>(reinterpret_cast<std::uintptr_t>(first_entry(cache)) +
                                  (offset & mask_of(cache)));
}

inline Frame& frame_of(const Cache* cache, Entry& entry) noexcept {
  return *reinterpret_cast<Frame*>(reinterpret_cast<std::byte*>(&entry) + mask_of(cache) + 1);
}

/// Scalars and references travel as they are, and all else by reference, to be moved from.
template <class Arg>
using Passed = std::conditional_t<std::is_scalar_v<Arg>, Arg, Arg&&>;

template <class Result, class... Args>
[[gnu::always_inline]] inline Result call(Target target, Object* self, Passed<Args>... args) {
  if constexpr (WrappedCoroutine<Result>) {
    using Typed = Result (*)(Object*, const Frame*, MethodLifetime&, Passed<Args>...);
    MethodLifetime lifetime;
    Result inner = reinterpret_cast<Typed>(target.imp)(self, target.frame, lifetime,
                                                       static_cast<Passed<Args>>(args)...);
    return detail::wrap_coroutine<Result>({std::move(lifetime), std::move(inner)});
  } else {
    using Typed = Result (*)(Object*, const Frame*, Passed<Args>...);
    return reinterpret_cast<Typed>(target.imp)(self, target.frame,
                                               static_cast<Passed<Args>>(args)...);
  }
}

}  // namespace detail
}  // namespace graft
