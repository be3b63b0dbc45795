// Adds a flat fee to whatever the patches below it charge.
#include "../cart.hpp"

constexpr long fee_cents = 500;

GRAFT_PLUGIN("shipping", patch) {
  auto cart = patch.extend<shop::Cart>("Cart");

  cart.override(shop::total, [](auto next, shop::Cart&) { return next() + fee_cents; });

  cart.override(shop::receipt, [](auto next, shop::Cart&) {
    shop::Receipt lines = next();
    lines.push_back({"shipping", fee_cents});
    return lines;
  });
}
