// What the two examples share: a class whose two methods must come from one version.
#pragma once

#include <graft/graft.hpp>

namespace prices {

struct Item : graft::Object {
  explicit Item(long list_price) : cents(list_price) {}
  long cents;
};

inline const graft::Selector<long()> price{"price"};
inline const graft::Selector<long()> discount{"discount"};

inline graft::Patch with_discount(long cents_off) {
  graft::Patch patch{"prices"};
  patch.define<Item>("Item")
      .method(price, [cents_off](const Item& self) { return self.cents - cents_off; })
      .method(discount, [cents_off](const Item& /*self*/) { return cents_off; });
  return patch;
}

}  // namespace prices
