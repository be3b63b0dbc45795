// Runs the manual's example of coroutine methods, which needs Boost.Asio.
#include <gtest/gtest.h>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>
#include <utility>

#include "concepts/cart.hpp"

namespace {

TEST(ManualCoroutines, OverrideAwaitsNextOutsideAScope) {
  namespace asio = boost::asio;
  const long fee = GiftCart{}.wrapping;
  graft::Runtime runtime;
  graft::Patch patch{"shop"};
  patch.define<Cart>("Cart");
  patch.define<GiftCart>("GiftCart", "Cart");
#include "async/coroutine_method.inc"
  runtime.apply(std::move(patch));

  const auto cart = runtime.make<GiftCart>("GiftCart");
  cart->cents = 1000;
  asio::io_context io_context;
  long cents = 0;
  {
    const graft::Scope scope;
    asio::co_spawn(io_context, graft::send(cart, fetch_total),
                   [&](const std::exception_ptr& /*error*/, long result) { cents = result; });
  }
  io_context.run();
  EXPECT_EQ(cents, 1050);
}

}  // namespace
