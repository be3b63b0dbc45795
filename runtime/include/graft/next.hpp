// Calling the method that an override hides.
#pragma once

#include <memory>

#include <graft/detail/cache_layout.hpp>
#include <graft/detail/coroutine_call.hpp>
#include <graft/detail/signature.hpp>
#include <graft/detail/temporary_view.hpp>
#include <graft/detail/thread_context.hpp>
#include <graft/export.hpp>
#include <graft/scope.hpp>

namespace graft {
namespace detail {

struct GRAFT_API FreeChain {
  void operator()(const Link* first) const noexcept;
};
using OwnedChain = std::unique_ptr<const Link, FreeChain>;

/// Searches again, in the thread's present view, below the method whose `next` is `link`. Advances
/// `call_view` if that view lacks the class of `self`.
GRAFT_API OwnedChain resolve_next(const Object& self, const Link& link, Version view_at_entry,
                                  TemporaryView& call_view);

}  // namespace detail

/// A const or noexcept signature has the `next` of its unqualified form.
template <class Signature>
class Next : public Next<detail::UnqualifiedSignature<Signature>> {
 public:
  using Next<detail::UnqualifiedSignature<Signature>>::Next;
};

/// The first parameter of an override, usually spelled `auto next`. It takes the message's
/// arguments and calls the method below, in a category, the class itself, a protocol class or a
/// superclass. Call it any number of times, on the same thread, until the override returns.
///
/// If the view has moved since the override began, it continues below the override's rank in the
/// new view, and throws `no_next_method` if nothing is left there.
template <class Result, class... Args>
class Next<Result(Args...)> {
 public:
  Next(Object* self, const detail::Link* link) noexcept
      : self_(self), link_(link), view_(detail::get_newest_visible_version()) {}

  [[gnu::always_inline]] Result operator()(Args... args) const {
    if (view_ != detail::get_newest_visible_version() || link_->imp == nullptr) [[unlikely]] {
      return search_again(self_, link_, view_, static_cast<Args&&>(args)...);
    }
    return detail::call<Result, Args...>({link_->imp, &link_->frame}, self_,
                                         static_cast<Args&&>(args)...);
  }

 private:
  [[gnu::noinline, gnu::cold]] static Result search_again(Object* self, const detail::Link* link,
                                                          Version view,
                                                          detail::Passed<Args>... args) {
    detail::TemporaryView call_view;
    const detail::OwnedChain chain = detail::resolve_next(*self, *link, view, call_view);
    return detail::call<Result, Args...>({chain->imp, &chain->frame}, self,
                                         static_cast<Args&&>(args)...);
  }

  Object* self_;
  const detail::Link* link_;
  Version view_;
};

/// The `next` of an override that may be a coroutine. It calls the method that was below the
/// override when the message was sent, even if that has since been replaced or removed. It and its
/// copies may be called at any time, on any thread. It opens a scope for the call if none is open.
template <class Result, class... Args>
  requires detail::CoroutineResult<Result, Args...>
class Next<Result(Args...)> {
 public:
  explicit Next(MethodLifetime lifetime) noexcept : lifetime_(std::move(lifetime)) {}

  Result operator()(Args... args) const {
    return detail::in_scope([&, &call = *lifetime_.call_]() -> Result {
      return detail::call<Result, Args...>(call.prepare_next(), call.get_self(),
                                           static_cast<Args&&>(args)...);
    });
  }

 private:
  MethodLifetime lifetime_;
};

}  // namespace graft
