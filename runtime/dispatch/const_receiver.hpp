// The run-time checks for a const receiver, where its selector or method is not known statically.
#pragma once

#include <string_view>

#include <graft/object.hpp>

#include "runtime/registry/selector_key.hpp"

namespace graft::detail {

/// Throws `signature_mismatch` unless `selector` is const.
void require_const_selector(const SelectorKey& selector);

/// Throws `signature_mismatch` if a forwarding method of `receiver` takes a non-const `self`.
/// `selector_name` is the message that has no method. The thread is in a scope.
void require_const_forwarding_methods(const Object& receiver, std::string_view selector_name);

}  // namespace graft::detail
