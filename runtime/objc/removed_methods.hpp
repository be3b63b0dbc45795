// Keeps a removed plugin's methods callable from that plugin's own code.
//
// A thread outside any scope can be inside a plugin when its patch is removed, and then send a
// selector that only the plugin's categories had. The code is still mapped, so the send runs that
// method instead of throwing. The result is never cached, and other senders do not get it.
#pragma once

#include "runtime/objc/records.hpp"

namespace graft::objc {

/// For a send to an instance of `cls` that nothing else handles. Returns the method for `selector`
/// in a removed category of a plugin that has a frame on the calling thread's stack, or null.
IMP find_removed_method(Class cls, SEL selector);

}  // namespace graft::objc
