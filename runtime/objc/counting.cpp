// Reference counts and autorelease pools, which are the core's.
#include "runtime/objc/counting.hpp"

#include <Block.h>
#include <objc/objc-arc.h>

#include <graft/pool.hpp>

#include "runtime/objc/builtins.hpp"
#include "runtime/objc/lookup.hpp"
#include "runtime/objc/objects.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/traits.hpp"
#include "runtime/objects/pool.hpp"

namespace graft::objc {
namespace {

/// Where the function that autoreleased its result last has returned to, or zero.
GRAFT_FAST_TLS std::uintptr_t result_returned_to = 0;

[[gnu::always_inline]] inline void release_counted(id object) {
  if (core::drop_reference(core_object(object))) destroy(object);
}

/// The pool lowers the count in an object's header. If the object wants -release, another stands
/// in.
void add_to_pool(id object, Traits traits) {
  if (!traits.has(Trait::header)) return;
  // It will be gone before the pool ends, whatever its count.
  if (!core::is_alive(references_of(object).load(std::memory_order_relaxed))) [[unlikely]]
    return;
  if (traits.has(Trait::sends_retain)) [[unlikely]]
    object = make_releaser(object);
  autorelease(Ref<Object>{core::Adopt{}, &core_object(object)});
}

/// Takes a result back out of the pool, if `caller` is the code that it was returned to. A caller
/// without ARC, which relies on the pool, has no such call just after its own.
bool claim_result(id object, const void* caller) noexcept {
  constexpr std::uintptr_t nearby = 64;
  core::ThreadContext& context = core::context;
  const std::uintptr_t distance =
      reinterpret_cast<std::uintptr_t>(caller) - std::exchange(result_returned_to, 0);
  if (distance > nearby || context.pool_size == 0 ||
      context.pool_size == core::pool_below_top_page()) {
    return false;
  }
  Object*& newest = core::pool_slot(context.pool_size - 1);
  if (static_cast<void*>(newest) != object) return false;
  newest = nullptr;
  --context.pool_size;
  return true;
}

}  // namespace

id autorelease_result(id object, const void* caller) {
  const Traits traits = traits_of_object(object);
  if (traits.has(Trait::sends_autorelease)) [[unlikely]]
    return send<id>(object, known.autorelease);
  const std::size_t before = core::context.pool_size;
  add_to_pool(object, traits);
  result_returned_to =
      core::context.pool_size != before ? reinterpret_cast<std::uintptr_t>(caller) : 0;
  return object;
}

}  // namespace graft::objc

using namespace graft::objc;

id objc_retain(id object) {
  const Traits traits = traits_of_object(object);
  if (traits.has(Trait::sends_retain)) [[unlikely]]
    return send<id>(object, known.retain);
  if (traits.has(Trait::header)) core::retain(core_object(object));
  return object;
}

void objc_release(id object) {
  const Traits traits = traits_of_object(object);
  if (traits.has(Trait::sends_retain)) [[unlikely]] {
    send<void>(object, known.release);
  } else if (traits.has(Trait::header)) [[likely]] {
    release_counted(object);
  }
}

id objc_autorelease(id object) {
  const Traits traits = traits_of_object(object);
  if (traits.has(Trait::sends_autorelease)) [[unlikely]]
    return send<id>(object, known.autorelease);
  add_to_pool(object, traits);
  return object;
}

id objc_retainAutorelease(id object) { return objc_autorelease(objc_retain(object)); }

id objc_retainBlock(id block) { return static_cast<id>(_Block_copy(block)); }

id objc_storeStrong(id* variable, id value) {
  value = objc_retain(value);
  objc_release(std::exchange(*variable, value));
  return value;
}

id objc_autoreleaseReturnValue(id object) {
  return autorelease_result(object, __builtin_return_address(0));
}

id objc_retainAutoreleaseReturnValue(id object) {
  return autorelease_result(objc_retain(object), __builtin_return_address(0));
}

id objc_retainAutoreleasedReturnValue(id object) {
  return claim_result(object, __builtin_return_address(0)) ? object : objc_retain(object);
}

id objc_unsafeClaimAutoreleasedReturnValue(id object) {
  if (claim_result(object, __builtin_return_address(0))) objc_release(object);
  return object;
}

id _objc_rootRetain(id object) {
  if (traits_of_object(object).has(Trait::header)) core::retain(core_object(object));
  return object;
}

void _objc_rootRelease(id object) {
  if (traits_of_object(object).has(Trait::header)) release_counted(object);
}

id _objc_rootAutorelease(id object) {
  add_to_pool(object, traits_of_object(object));
  return object;
}

uintptr_t _objc_rootRetainCount(id object) {
  if (object == nullptr) return 0;
  if (!traits_of_object(object).has(Trait::header)) return UINTPTR_MAX;
  const std::uint64_t count = references_of(object).load(std::memory_order_relaxed);
  return core::is_alive(count) ? count & ~core::weakly_referenced : 0;
}

size_t object_getRetainCount_np(id object) { return _objc_rootRetainCount(object); }

void* objc_autoreleasePoolPush() { return reinterpret_cast<void*>(core::push_pool()); }

void objc_autoreleasePoolPop(void* pool) {
  if (pool != nullptr) core::pop_pool(reinterpret_cast<std::uintptr_t>(pool));
}
