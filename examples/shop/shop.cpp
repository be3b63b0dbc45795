#include "shop.hpp"

#include <utility>

#include <fmt/format.h>

namespace shop {
namespace {

long cents_of(const Item& item) { return item.quantity * item.unit_cents; }

}  // namespace

graft::Patch shop_patch() {
  graft::Patch patch{"shop"};
  auto cart = patch.define<Cart>("Cart");

  cart.method(total, [](Cart& self) {
    long cents = 0;
    for (const Item& item : self.items) cents += cents_of(item);
    return cents;
  });

  cart.method(receipt, [](Cart& self) {
    Receipt lines;
    for (const Item& item : self.items) {
      lines.push_back({fmt::format("{} {}", item.quantity, item.name), cents_of(item)});
    }
    return lines;
  });

  return patch;
}

Quote quote(const graft::Runtime& runtime, std::vector<Item> items) {
  // Both sends see the methods as they were here, whatever is committed between them. The scope
  // covers the work and not the wait for the network, so an idle client holds back no frees.
  const graft::Scope scope{runtime};
  const graft::Ref<Cart> cart = runtime.make<Cart>("Cart", std::move(items));
  return {.total = graft::send(cart, total), .receipt = graft::send(cart, receipt)};
}

}  // namespace shop
