// The steps of forwarding that a typed send and a send by name share.
#pragma once

#include <cstddef>
#include <string_view>

#include <graft/detail/missed_send.hpp>

#include "runtime/dispatch/chain.hpp"
#include "runtime/dispatch/nil_receiver.hpp"

namespace graft::detail {

inline constexpr std::size_t most_hops = 1024;

/// For a `message`, as in `-[Cart total]`, that has taken that many.
[[noreturn]] GRAFT_API void throw_forwarding_loop(std::string_view message);

/// Moves `route` on to its receiver's `forwarding_target`, and returns whether it names one. Throws
/// `unknown_selector` after so many `hops` that they must be a loop.
bool follow_forwarding_target(Route& route, const AnySelector& selector, std::size_t hops);

/// The class of `route`'s receiver. Advances `route.view` if the thread's view lacks that class.
/// Throws `foreign_object`.
const ClassNode& enter_receiver_class(Route& route, std::string_view selector);

/// The receiver itself, or for nil the nil receiver, or null. Throws `no_scope` outside a scope.
inline Object* first_receiver(Object* receiver, std::string_view selector) {
  require_scope(selector);
  return receiver != nullptr ? receiver : find_nil_receiver();
}

}  // namespace graft::detail
