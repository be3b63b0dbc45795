// Methods that return Boost.Asio's awaitable.
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>
#include <memory>
#include <stdexcept>
#include <utility>

#include "tests/runtime/fixture.hpp"

namespace graft::test {
namespace {

using boost::asio::awaitable;
using boost::asio::use_awaitable;

using AsioMethods = ShopTest;

TEST_F(AsioMethods, OverrideAwaitsNextOnAnotherThreadAfterItsRemoval) {
  const Selector<awaitable<long>(std::unique_ptr<long>)> fetch_price{"fetch_price:"};
  auto fee = std::make_shared<const long>(5);
  const std::weak_ptr<const long> weak_fee = fee;
  Patch patch{"prices"};
  patch.extend<Cart>("Cart").method(
      fetch_price, [fee](Cart&, const std::unique_ptr<long>& cents) -> awaitable<long> {
        co_await post(use_awaitable);
        co_return *cents + *fee;
      });
  patch.extend<Cart>("Gift").override(
      fetch_price,
      [fee = std::move(fee)](auto next, Cart&, std::unique_ptr<long> cents) -> awaitable<long> {
        co_await post(use_awaitable);
        *cents *= *fee;
        co_return co_await next(std::move(cents));
      });
  runtime.apply(std::move(patch));

  boost::asio::io_context io_context;
  long price = 0;
  {
    const Scope scope;
    co_spawn(io_context, send(gift, fetch_price, std::make_unique<long>(100)),
             [&](const std::exception_ptr& error, long result) { price = error ? -1 : result; });
  }
  io_context.run_one();
  runtime.remove("prices");
  free_retired();
  EXPECT_FALSE(weak_fee.expired());

  on_other_thread([&] { io_context.run(); });
  EXPECT_EQ(price, 505);
  free_retired();
  EXPECT_TRUE(weak_fee.expired());
}

TEST_F(AsioMethods, VoidAwaitablePropagatesItsException) {
  const Selector<awaitable<void>()> flush{"flush"};
  Patch patch{"failing"};
  patch.extend<Cart>("Cart").method(flush, [](Cart&) -> awaitable<void> {
    co_await post(use_awaitable);
    throw std::length_error{"flush failed"};
  });
  patch.extend<Cart>("Gift").override(flush,
                                      [](auto next, Cart&) -> awaitable<void> { co_await next(); });
  runtime.apply(std::move(patch));

  boost::asio::io_context io_context;
  {
    const Scope scope;
    co_spawn(io_context, send(gift, flush), [](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    });
    EXPECT_ERROR(send(nullptr, flush), nil_result, "flush");
  }
  EXPECT_THROW(io_context.run(), std::length_error);
}

}  // namespace
}  // namespace graft::test
