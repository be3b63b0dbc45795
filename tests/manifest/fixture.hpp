// The host of the type tests.
#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <string>
#include <utility>

#include "shop.hpp"
#include "tests/support/errors.hpp"

namespace shop {

inline std::string get_plugin_path(const std::string& name) {
  return PLUGIN_DIRECTORY "/types-" + name + ".so";
}

inline graft::Patch load_plugin(const std::string& name) {
  return graft::load(get_plugin_path(name));
}

class TypeCheck : public testing::Test {
 protected:
  TypeCheck() {
    graft::Patch host{"host"};
    host.define<Cart>("Cart");
    runtime.apply(std::move(host));
    cart = runtime.make<Cart>("Cart");
    get_currency();  // Before any plugin can construct it.
    wait_for_unloads();
    initializer_count = 0;
  }

  static void wait_for_unloads() { EXPECT_TRUE(graft::Runtime::quiesce(std::chrono::minutes{1})); }

  template <class Selector, class... Args>
  auto send_in_scope(const Selector& selector, Args&... args) {
    const graft::Scope scope;
    return graft::send(cart, selector, args...);
  }

  graft::Runtime runtime;
  graft::Ref<Cart> cart;
};

}  // namespace shop
