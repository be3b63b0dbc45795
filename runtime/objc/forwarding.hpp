// What becomes of a message that has no method. <objc/hooks.h> has the order.
#pragma once

#include <string>

#include "runtime/objc/records.hpp"

namespace graft::objc {

/// As in `-[Cart total]`.
std::string describe(Class cls, SEL selector);

[[noreturn]] void throw_unrecognised(Class cls, SEL selector);

/// Gives the class a chance to add the method. Returns whether it was asked.
bool ask_resolver(Class cls, SEL selector);

/// What `Find` gives, after the class has had that chance if it gave null.
template <auto Find>
[[gnu::always_inline]] inline auto find_or_resolve(Class cls, SEL selector) {
  const auto found = Find(cls, selector);
  return found == nullptr && ask_resolver(cls, selector) ? Find(cls, selector) : found;
}

/// Another receiver for the message, or nil.
id forwarding_target(id receiver, SEL selector);

/// The forwarding hooks' IMP, or null.
IMP ask_hooks(id receiver, SEL selector);

/// The forwarding hooks' IMP. Without one, an IMP that sends -doesNotRecognizeSelector: and throws.
IMP last_resort(id receiver, SEL selector);

/// For a caller that cannot change the receiver: an IMP that passes the message to its forwarding
/// target, or else the last resort.
IMP forward_in_place(id receiver, SEL selector);

/// For a caller that has no receiver yet. If the selector's types are not known, the IMP is the
/// hooks' or reports the message as unrecognised.
IMP forwarding_imp(Class cls, SEL selector);

}  // namespace graft::objc
