// Takes SALE_PERCENT off whatever the patches below it charge.
#include "../cart.hpp"

namespace {
long discount(long cents) { return cents * SALE_PERCENT / 100; }
}  // namespace

GRAFT_PLUGIN("sale", patch) {
  auto cart = patch.extend<shop::Cart>("Cart");

  cart.override(shop::total, [](auto next, shop::Cart&) {
    const long cents = next();
    return cents - discount(cents);
  });

  cart.override(shop::receipt, [](auto next, shop::Cart&) {
    shop::Receipt lines = next();
    lines.push_back({std::to_string(SALE_PERCENT) + "% off", -discount(shop::sum(lines))});
    return lines;
  });
}
