#include "runtime/objc/newer_class.hpp"

#include <memory>

#include "runtime/objc/lookup.hpp"
#include "runtime/objc/selectors.hpp"
#include "runtime/objc/thunk.hpp"

namespace graft::objc {
namespace {

/// Advances `view` for a send to `receiver`, and returns the method. The receiver may change.
IMP look_up_in_temporary_view(id& receiver, SEL selector, core::TemporaryView& view) {
  if (Class cls = receiver != nullptr ? class_of(receiver) : nullptr)
    view.advance_to(get_temporary_version(cls));
  return graft_objc_lookup(&receiver, selector);
}

#ifdef __x86_64__
IMP get_wrapper(Class /*cls*/, SEL /*selector*/) { return graft_objc_send_in_temporary_view; }
#else
class TemporaryViewThunk final : public Thunk {
 public:
  explicit TemporaryViewThunk(const char* types) : Thunk(method_types(types)) {}

 private:
  void run(const Call& call) const override {
    id receiver = call.self();
    core::TemporaryView view;
    const IMP method = look_up_in_temporary_view(receiver, call.selector(), view);
    call.pass_on(method, receiver, call.selector());
  }
};

/// Null if neither a method nor the selector has the types.
IMP get_wrapper(Class cls, SEL selector) {
  const char* types = method_getTypeEncoding(find_method(cls, selector));
  if (types == nullptr) types = likely_types(selector);
  return types != nullptr ? interned_thunk<TemporaryViewThunk>(types, types).imp() : nullptr;
}
#endif

}  // namespace

IMP find_temporary_view_wrapper(Class cls, SEL selector) {
  return get_temporary_version(cls) != core::no_view ? get_wrapper(cls, selector) : nullptr;
}

#ifdef __x86_64__
WrappedCall* graft_objc_begin_wrapped_call(void** arguments) {
  const std::size_t receiver_index = get_receiver_index(arguments[1]);
  id receiver = static_cast<id>(arguments[receiver_index]);
  auto call = std::make_unique<WrappedCall>();
  call->method = look_up_in_temporary_view(
      receiver, static_cast<SEL>(arguments[receiver_index + 1]), call->view);
  arguments[receiver_index] = receiver;
  return call.release();
}

void graft_objc_end_wrapped_call(WrappedCall* call) noexcept { delete call; }
#endif

}  // namespace graft::objc
