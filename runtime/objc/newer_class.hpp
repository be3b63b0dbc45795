// Sends to a class that is newer than the thread's view.
//
// Such a send runs in a core::TemporaryView. objc_msgSend jumps to the method and cannot restore
// the view afterwards, so the look-up returns a wrapper, which advances the view, looks the method
// up again, calls it, and restores the view.
#pragma once

#include "runtime/dispatch/thread_view.hpp"
#include "runtime/objc/classes.hpp"
#include "runtime/objc/records.hpp"

namespace graft::objc {

/// For a TemporaryView. It is `no_view` outside a scope, and if the view has the class.
inline Version get_temporary_version(Class cls) {
  if (!is_too_new(cls->since.load(std::memory_order_relaxed))) [[likely]]
    return core::no_view;
  return core::get_temporary_version(*node_of(cls).pair);
}

/// The wrapper for a send of `selector` to an instance of `cls`, or null if the send needs none.
IMP find_temporary_view_wrapper(Class cls, SEL selector);

#ifdef __x86_64__
/// One call of the wrapper. It has no stack frame during the method, so that the method finds its
/// stack arguments in place; it keeps this record in a callee-saved register instead.
struct WrappedCall {
  const void* return_address = nullptr;
  const void* saved_register = nullptr;
  IMP method = nullptr;
  core::TemporaryView view;
};

extern "C" {  // For the trampolines.
/// The wrapper, for any arguments and result.
id graft_objc_send_in_temporary_view(id receiver, SEL selector, ...);

/// `arguments` has the saved integer argument registers. The receiver among them may change.
WrappedCall* graft_objc_begin_wrapped_call(void** arguments);
void graft_objc_end_wrapped_call(WrappedCall* call) noexcept;
}
#endif

}  // namespace graft::objc
