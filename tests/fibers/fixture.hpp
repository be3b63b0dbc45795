// A runtime whose one method returns the number of its version.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <utility>

#include <graft/graft.hpp>

#include "tests/support/threads.hpp"

namespace graft::test {

struct Item : Object {
  std::shared_ptr<int> lifetime;
};

inline const Selector<long()> price{"price"};

class FiberTest : public testing::Test {
 public:
  FiberTest() {
    Patch classes{"classes"};
    classes.define<Item>("Item");
    runtime.apply(std::move(classes));
    runtime.apply(make_price_patch(1, nullptr));
    item = runtime.make<Item>("Item");
  }

  /// Commits on another thread, so that the caller's view stays. The result expires when this
  /// version of the method is reclaimed.
  std::weak_ptr<int> commit_price(long value) {
    const auto lifetime = std::make_shared<int>();
    on_other_thread([&] { runtime.replace(make_price_patch(value, lifetime)); });
    return lifetime;
  }

  /// Its scope is a nested one if the caller has one open.
  [[nodiscard]] long get_price() const {
    const Scope scope;
    return send(item, price);
  }

  /// The result expires when the object is released.
  std::weak_ptr<int> autorelease_item() const {
    return autorelease(runtime.make<Item>("Item"))->lifetime = std::make_shared<int>();
  }

  /// Whether all that has been retired can be reclaimed now.
  static bool can_reclaim_all() {
    bool is_complete = false;
    on_other_thread([&] { is_complete = concurrent::quiesce(std::chrono::milliseconds{0}); });
    return is_complete;
  }

  Runtime runtime;
  Ref<Item> item;

 private:
  static Patch make_price_patch(long value, const std::shared_ptr<int>& lifetime) {
    Patch patch{"price"};
    patch.extend<Item>("Item").method(price, [value, lifetime](Item& /*self*/) { return value; });
    return patch;
  }
};

}  // namespace graft::test
