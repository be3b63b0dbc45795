// A host that operators can patch. It prints a cart's total for each line of its input.
// Usage: service SOCKET PLUGIN-DIRECTORY
#include <iostream>
#include <string>

#include <graft/control.hpp>

#include "../shop/cart.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  graft::Runtime runtime;
  graft::Patch shop{"shop"};
  shop.define<Cart>("Cart").method(total, [](Cart& self) { return self.cents; });
  runtime.apply(std::move(shop));

  graft::control::sync(runtime, argv[2]);
  const graft::control::Endpoint control{runtime, argv[1], {argv[2]}};

  for (std::string line; std::getline(std::cin, line);) {
    const graft::Scope scope{runtime};
    std::cout << graft::send(runtime.make<Cart>("Cart", 1000), total) << '\n' << std::flush;
  }
}
