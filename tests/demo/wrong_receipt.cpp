// Stands in for the shipping plugin. It charges the fee and leaves it off the receipt, so that
// every answer looks like a mixed one.
#include "../../examples/shop/cart.hpp"

GRAFT_PLUGIN("shipping", patch) {
  patch.extend<shop::Cart>("Cart").override(shop::total,
                                            [](auto next, shop::Cart&) { return next() + 500; });
}
