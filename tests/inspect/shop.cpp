#include "tests/inspect/shop.hpp"

#include <utility>

namespace graft::test {

Patch discount(std::string_view name) {
  Patch patch{name};
  patch.extend<Cart>("Cart").override(total, [](auto next, Cart&) { return next() * 9 / 10; });
  return patch;
}

void apply_shop(Runtime& runtime) {
  Patch shop{"shop"};
  shop.protocol("Priced").require(total);
  shop.protocol("Taxed").adopt("Priced").method(tax, zero);
  shop.define("Model").method(id, zero);
  shop.define<Cart>("Cart", "Model")
      .adopt("Taxed")
      .method(total, [](Cart& self) { return self.cents; })
      .class_method(capacity, [](Class&) { return 100; });
  shop.define<Cart>("GiftCart", "Cart").override(tax, zero).class_override(capacity, [](Class&) {
    return 1;
  });
  runtime.apply(std::move(shop));
  runtime.apply(discount("sale"));

  Patch audits{"audit"};
  audits.protocol("Audited").method(audit, [](Object&) {});
  audits.extend("Model").adopt("Audited");
  runtime.apply(std::move(audits));
}

}  // namespace graft::test
