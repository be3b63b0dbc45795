// The server's use of graft: the class Cart, and the sends that price one.
#pragma once

#include <vector>

#include "cart.hpp"

namespace shop {

struct Quote {
  long total = 0;
  Receipt receipt;
};

/// The patch "shop", which defines Cart. Plugins go on top of it.
graft::Patch shop_patch();

/// Prices the items under one version of the patches. Any thread may call it, during a commit too.
Quote quote(const graft::Runtime& runtime, std::vector<Item> items);

}  // namespace shop
