// The everyday API. Usage: shop PATH-TO-SALE-PLUGIN
#include <chrono>
#include <iostream>
#include <thread>

#include "cart.hpp"

namespace {

struct GiftCart : Cart {
  explicit GiftCart(long wrapping_cents) : wrapping(wrapping_cents) {}
  long wrapping;
};

graft::Patch shop() {
  graft::Patch patch{"shop"};
  patch.define<Cart>("Cart")
      .method(add, [](Cart& self, long cents) { self.cents += cents; })
      .method(total, [](Cart& self) { return self.cents; });
  patch.define<GiftCart>("GiftCart", "Cart").override(total, [](auto next, GiftCart& self) {
    return next() + self.wrapping;
  });
  return patch;
}

graft::Patch shipping(long fee) {
  graft::Patch patch{"shipping"};
  patch.extend<Cart>("Cart").override(total, [fee](auto next, Cart&) { return next() + fee; });
  return patch;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  graft::Runtime runtime;
  runtime.apply(shop());

  graft::Ref<GiftCart> cart = runtime.make<GiftCart>("GiftCart", 50);
  const auto request = [&](const char* label) {
    const graft::Scope scope{runtime};
    std::cout << label << ' ' << graft::send(cart, total) << '\n';
  };
  {
    const graft::Scope scope{runtime};
    graft::send(cart, add, 1000);
    Cart* spare = graft::autorelease(runtime.make<Cart>("Cart"));  // lives until the scope ends
    std::cout << "spare " << graft::send(spare, total) << '\n';
    std::cout << "nil " << graft::send(graft::Ref<Cart>{}, total) << '\n';
  }
  request("plain");

  {
    // A request in flight keeps the methods that it started with.
    const graft::Scope scope{runtime};
    std::thread{[&] { runtime.apply(graft::load(argv[1])); }}.join();
    std::cout << "in-flight " << graft::send(cart, total) << '\n';
  }
  request("sale");

  runtime.apply(shipping(500));
  request("shipping");
  runtime.replace(shipping(200));
  request("cheaper");
  runtime.remove("sale");  // from under "shipping"
  request("no-sale");

  graft::Patch accident{"accident"};
  accident.extend<Cart>("Cart").method(total, [](Cart&) { return 0L; });
  try {
    runtime.apply(std::move(accident));
  } catch (const graft::Error& error) {
    std::cerr << error.what() << '\n';  // names the class, the selector and both patches
    request("refused");
  }

  try {
    graft::send(cart, total);
  } catch (const graft::Error&) {
    std::cout << "no scope\n";
  }

  // NOLINTNEXTLINE(readability-static-accessed-through-instance): users may write it this way.
  return runtime.quiesce(std::chrono::seconds{5}) ? 0 : 1;  // all that was removed is freed
}
