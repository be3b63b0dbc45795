// A function that takes a message as it was sent, and hands it to forwardInvocation:.
#pragma once

#include "runtime/foundation/calls/signature.hpp"
#include "runtime/objc/thunk.hpp"

namespace graft::foundation {

class Forwarder final : public objc::Thunk {
 public:
  /// It is called as `sent`, which is what `types` encodes, and its invocations have `answered`.
  Forwarder(const char* types, const Signature& sent, const Signature& answered)
      : Thunk(objc::method_types(types), Reads::all), sent_(&sent), answered_(&answered) {}

 private:
  void run(const Call& call) const override;

  const Signature* sent_;
  const Signature* answered_;
};

/// For a message whose `receiver` has answered methodSignatureForSelector: with `answered`.
IMP forwarder_for(id receiver, SEL selector, const Signature& answered);

}  // namespace graft::foundation
