// Mistakes that must not compile. As it stands the file is right; each macro brings in one mistake.
#include <string>
#include <utility>

#include <graft/graft.hpp>

#include "tests/runtime/dispatch/coroutine_types.hpp"

namespace graft::mistakes {
namespace {

struct Cart : Object {
  long cents = 0;
#ifdef POLYMORPHIC_STATE
  virtual void clear();
#endif
};

[[maybe_unused]] void use(Patch& patch, Cart& cart) {
  const Selector<long(long)> add{"add:"};
  const Selector<const long&()> balance{"balance"};
  auto builder = patch.define<Cart>("Cart");
  builder.method(add, [](Cart& self, long cents) { return self.cents += cents; });
  builder.method(balance, [](Cart& self) -> long& { return self.cents; });
  builder.override(add, [](auto next, const Cart&, long cents) { return next(cents); });
  send(make<Cart>(class_of(cart), 1), add, 1);

#ifdef WRONG_ARGUMENT
  send(cart, add, "one");
#endif
#ifdef WRONG_PARAMETER
  builder.method(add, [](Cart&, const std::string&) { return 0L; });
#endif
#ifdef WRONG_RESULT
  builder.method(add, [](Cart&, long) { return std::string{}; });
#endif
#ifdef DANGLING_RESULT
  builder.method(balance, [](Cart& self) { return self.cents; });
#endif
#ifdef MUTABLE_LAMBDA
  builder.method(add, [sum = 0L](Cart&, long cents) mutable { return sum += cents; });
#endif
#ifdef SELF_BY_VALUE
  builder.override(add, [](auto, Cart self, long cents) { return self.cents += cents; });
#endif
#ifdef WRONG_MAKE_ARGUMENT
  make<Cart>(class_of(cart), "one");
#endif
#ifdef NEXT_IN_NEW_METHOD
  builder.method(add, [](auto next, Cart&, long cents) { return next(cents); });
#endif
#ifdef CONST_RECEIVER
  send(std::as_const(cart), add, 1);
#endif
#ifdef CONST_RECEIVER_OF_SEARCH_RESULT
  search(class_of(cart), add).call(std::as_const(cart), add, 1);
#endif
#ifdef MUTABLE_SELF_FOR_CONST_SELECTOR
  builder.method(Selector<long() const>{"total"}, [](Cart& self) { return self.cents; });
#endif
#ifdef THROWING_METHOD_FOR_NOEXCEPT_SELECTOR
  builder.method(Selector<long() noexcept>{"total"}, [](Cart& self) { return self.cents; });
#endif
  const Selector<test::DetachedTask()> notify{"notify"};
  builder.method(notify, [](MethodLifetime, Cart&) -> test::DetachedTask { co_return; });
#ifdef COROUTINE_WITHOUT_LIFETIME
  builder.method(notify, [](Cart&) -> test::DetachedTask { co_return; });
#endif
#ifdef COROUTINE_NEXT_BY_REFERENCE
  builder.override(notify, [](auto&&, Cart&) -> test::DetachedTask { co_return; });
#endif
#ifdef COROUTINE_LIFETIME_BY_REFERENCE
  builder.method(notify, [](const MethodLifetime&, Cart&) -> test::DetachedTask { co_return; });
#endif
}

}  // namespace
}  // namespace graft::mistakes
