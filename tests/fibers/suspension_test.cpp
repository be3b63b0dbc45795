// FiberSuspension alone. An optional stands for each fiber's stack, so these run on one stack.
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "tests/fibers/fixture.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/process.hpp"

namespace graft::test {
namespace {

/// A fiber that is suspended inside a scope. The destructor resumes it and closes the scope.
struct SuspendedRequest {
  Scope scope;
  std::optional<FiberSuspension> suspension{std::in_place};
};

using Suspension = FiberTest;

TEST_F(Suspension, LeavesTheThreadWithNothingOpen) {
  const Scope scope;
  const Version view = current_view();
  const auto pooled = autorelease_item();
  {
    const FiberSuspension suspension;
    EXPECT_FALSE(suspension.can_migrate());
    EXPECT_FALSE(concurrent::is_guarded());
    EXPECT_EQ(current_view(), 0U);
    EXPECT_EQ(pool_usage().objects, 0U);
    commit_price(2);
    EXPECT_EQ(get_price(), 2);
  }
  EXPECT_EQ(current_view(), view);
  EXPECT_EQ(get_price(), 1);
  EXPECT_FALSE(pooled.expired());
}

TEST_F(Suspension, BlocksReclamationUntilItsOwnScopeCloses) {
  const auto first_method = commit_price(2);
  std::optional<SuspendedRequest> first{std::in_place};
  const auto second_method = commit_price(3);
  std::optional<SuspendedRequest> second{std::in_place};
  commit_price(4);
  EXPECT_FALSE(can_reclaim_all());
  EXPECT_FALSE(first_method.expired());

  first.reset();
  EXPECT_FALSE(can_reclaim_all());
  EXPECT_FALSE(second_method.expired());
  EXPECT_TRUE(
      std::ranges::contains(concurrent::holders(), gettid(), &concurrent::Holder::thread_id));

  second.reset();
  free_retired();
  EXPECT_TRUE(first_method.expired());
  EXPECT_TRUE(second_method.expired());
}

TEST_F(Suspension, KeepsAResumedSnapshotFromOtherFibers) {
  const Snapshot request = Snapshot::newest();
  const Scope scope{request};
  {
    const FiberSuspension suspension;
    const Scope other_request;
    Patch unrelated{"unrelated"};
    unrelated.define<Item>("Unrelated");
    runtime.apply(std::move(unrelated));
  }
  EXPECT_FALSE(request.view_moved());
  EXPECT_FALSE(scope.view_moved());
}

TEST_F(Suspension, QuiesceAndUnregisterFailWhileAFiberIsInAScope) {
  const SuspendedRequest request;
  EXPECT_ERROR(concurrent::quiesce(std::chrono::hours{1}), inside_scope);
  EXPECT_ERROR(concurrent::unregister_thread(), inside_scope);
}

TEST_F(Suspension, AnEndedFibersFreePoolDrainsAtThreadExit) {
  std::weak_ptr<int> pooled;
  on_other_thread([&] {
    for (std::size_t round = 0; round < 2; ++round) {
      const SuspendedRequest request;
      pooled = autorelease_item();
      EXPECT_EQ(pool_usage().objects, round + 1U);
    }
    EXPECT_FALSE(pooled.expired());
  });
  EXPECT_TRUE(pooled.expired());
}

TEST_F(Suspension, AForkedChildKeepsOnlyItsOwnThreadsFibers) {
  const auto method = commit_price(2);
  const PausedThread other_thread{[](const Work& pause) {
    const SuspendedRequest with_own_pin;
    const SuspendedRequest with_borrowed_pin;
    pause();
  }};
  std::optional<SuspendedRequest> with_own_pin{std::in_place};
  std::optional<SuspendedRequest> with_borrowed_pin{std::in_place};
  with_own_pin.reset();
  commit_price(3);
  in_forked_child([&] {
    concurrent::collect();
    EXPECT_FALSE(method.expired());
    with_borrowed_pin->suspension.reset();
    EXPECT_EQ(get_price(), 2);
    with_borrowed_pin.reset();
    free_retired();
    EXPECT_TRUE(method.expired());
  });
}

TEST_F(Suspension, MigratesOutsideAScope) {
  on_other_thread([] {
    std::optional<FiberSuspension> suspension{std::in_place};
    EXPECT_TRUE(suspension->can_migrate());
    on_other_thread([&] { suspension.reset(); });
  });
}

TEST(SuspensionMisuse, MigrationInsideAScopeAborts) {
  expect_abort(
      [] {
        SuspendedRequest request;
        on_other_thread([&] { request.suspension.reset(); });
      },
      "resumed on another thread");
}

TEST(SuspensionMisuse, ASwitchWithoutASuspensionAborts) {
  expect_abort(
      [] {
        SuspendedRequest request;
        const Scope other_request;
        request.suspension.reset();
      },
      "ended or switched with a scope");
}

TEST(SuspensionMisuse, ASwitchInsideAnInitialiserAborts) {
  expect_abort(
      [] {
        Runtime runtime;
        Patch patch{"lazy"};
        patch.define<Item>("Item")
            .on_initialize([](Class& /*self*/) { const FiberSuspension suspension; })
            .method(price, [](Item& /*self*/) { return 1L; });
        runtime.apply(std::move(patch));
        const Scope scope;
        send(runtime.make<Item>("Item"), price);
      },
      "suspended inside .* a class's initialiser");
}

}  // namespace
}  // namespace graft::test
