// A mistake, which graft refuses. It means to add a method that counts a cart's items, under a name
// that is taken. Applied, it would sell everything for a cent apiece.
#include "../cart.hpp"

GRAFT_PLUGIN("accident", patch) {
  const graft::Selector<long()> item_count{"total"};

  patch.extend<shop::Cart>("Cart").method(item_count, [](shop::Cart& self) {
    long count = 0;
    for (const shop::Item& item : self.items) count += item.quantity;
    return count;
  });
}
