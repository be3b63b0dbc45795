// The arguments and the result of one message.
#pragma once

#include <objc/objc.h>

#include <cstddef>

#include "runtime/foundation/calls/signature.hpp"

namespace graft::foundation {

/// Its frame lies right after it.
class alignas(Signature::alignment) Invocation {
 public:
  static std::size_t room_for(const Signature& signature) noexcept {
    return alignof(Invocation) + sizeof(Invocation) + signature.frame_size;
  }

  /// In so many zeroed bytes.
  static Invocation& make_in(void* room, const Signature& signature) noexcept;

  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  ~Invocation();

  [[nodiscard]] const Signature& signature() const noexcept { return *signature_; }
  [[nodiscard]] bool retains() const noexcept { return retains_; }

  void get(const Slot& slot, void* value) noexcept;
  void set(const Slot& slot, const void* value);

  /// For the target and the selector.
  template <class Pointer>
  Pointer pointer(std::size_t index) noexcept {
    return static_cast<Pointer>(pointer_in(signature_->arguments[index]));
  }

  void retain_arguments();
  void invoke();

 private:
  explicit Invocation(const Signature& signature) noexcept : signature_(&signature) {}

  void* place_of(const Slot& slot) noexcept {
    return reinterpret_cast<std::byte*>(this + 1) + slot.offset;
  }
  void*& pointer_in(const Slot& slot) noexcept { return *static_cast<void**>(place_of(slot)); }

  template <class Visit>
  void for_each_slot(Visit visit) {
    visit(signature_->result);
    for (const Slot& slot : signature_->arguments) visit(slot);
  }

  const Signature* signature_;
  bool retains_ = false;
};

struct InvocationObject {
  Owned object;
  Invocation* invocation;
};

/// These two are defined with NSInvocation. The second sends forwardInvocation:.
InvocationObject make_invocation_object(const Signature& signature);
void deliver_invocation(id receiver, id invocation);

}  // namespace graft::foundation
