// Objective-C's pools and locks around a fiber's context switch.
#include <optional>

#include <graft/fiber.hpp>

#include "tests/objc/harness.h"

namespace {

struct SuspendingCopy {
  SuspendingCopy() = default;
  SuspendingCopy(const SuspendingCopy& /*other*/) { const graft::FiberSuspension suspension; }
  SuspendingCopy& operator=(const SuspendingCopy& /*other*/) = default;
  ~SuspendingCopy() = default;
};

}  // namespace

@interface SuspendingOwner : Root
@property(atomic) SuspendingCopy value;
@end

@implementation SuspendingOwner
@end

// NOLINTBEGIN(misc-use-anonymous-namespace,misc-const-correctness): the harness is C.

TEST(fibers_pop_their_pools_in_any_order) {
  const long alive = live_objects();
  void* pool = objc_autoreleasePoolPush();
  _objc_rootAutorelease(_objc_rootRetain([Root new]));
  std::optional<graft::FiberSuspension> first_fiber{std::in_place};

  void* other_pool = objc_autoreleasePoolPush();
  _objc_rootAutorelease(_objc_rootRetain([Root new]));
  std::optional<graft::FiberSuspension> second_fiber{std::in_place};

  first_fiber.reset();
  objc_autoreleasePoolPop(pool);
  CHECK(live_objects() == alive + 1);
  const graft::FiberSuspension suspension;

  second_fiber.reset();
  objc_autoreleasePoolPop(other_pool);
  CHECK(live_objects() == alive);
}

TEST(a_fiber_switch_inside_synchronized_is_reported) {
  Root* lock = [Root new];
  CHECK(aborts("inside @synchronized", ^{
    @synchronized(lock) {
      const graft::FiberSuspension suspension;
    }
  }));
  @synchronized(lock) {
  }
  const graft::FiberSuspension suspension;
}

TEST(a_fiber_switch_under_the_lock_of_an_atomic_property_is_reported) {
  SuspendingOwner* owner = [SuspendingOwner make];
  CHECK(aborts("of an atomic property", ^{
    static_cast<void>([owner value]);
  }));
}

// NOLINTEND(misc-use-anonymous-namespace,misc-const-correctness)
