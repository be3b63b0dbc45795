// What happens to a message that finds no method, and to one that is sent to nil.
//
//   patch.define<Proxy>("Proxy").method(
//       graft::forward_invocation, [](Proxy& self, graft::Invocation& call) {
//         self.seen.emplace_back(call.selector().name());
//         call.send_to(self.target);
//       });
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <typeinfo>
#include <utility>

#include <graft/detail/receiver.hpp>
#include <graft/detail/thread_context.hpp>
#include <graft/detail/type_tag.hpp>
#include <graft/export.hpp>
#include <graft/ref.hpp>
#include <graft/selector.hpp>

namespace graft {

class Invocation;

// A const receiver forwards only if its methods for the next two selectors take a const `self`.

/// A class names another receiver by having a method for this selector. It is asked first. If it
/// returns nil or itself, the message goes on to `forward_invocation`.
GRAFT_API extern const Selector<Ref<Object>(const AnySelector&)> forwarding_target;

/// A class takes unknown messages by having a method for this selector.
GRAFT_API extern const Selector<void(Invocation&)> forward_invocation;

/// Makes `receiver` get every message that is sent to nil, in the whole process; nil removes it. It
/// is a commit, so a scope that is open keeps the nil receiver that it started with.
GRAFT_API Version set_nil_receiver(Ref<Object> receiver);

/// The nil receiver in the thread's view, or nil. It opens a scope if none is open.
GRAFT_API Ref<Object> nil_receiver();

/// A nil receiver that throws `nil_receiver`, naming the selector.
GRAFT_API Ref<Object> make_throwing_nil_receiver();

/// A message in transit. It is valid until `forward_invocation`'s method returns; the sender then
/// gets its result, or a zero if it has none. A wrong type or index throws `signature_mismatch`.
class GRAFT_API Invocation {
 public:
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  /// It has the name and the signature.
  [[nodiscard]] const AnySelector& selector() const noexcept { return selector_; }

  /// To one with the same signature. For another, read the arguments and use graft::send.
  void set_selector(const AnySelector& selector);

  [[nodiscard]] bool was_sent_to_nil() const noexcept { return was_sent_to_nil_; }

  [[nodiscard]] std::size_t argument_count() const noexcept { return arguments_.size(); }

  /// Without const or reference, as in `long`.
  [[nodiscard]] std::string argument_type(std::size_t index) const;

  template <class T>
  [[nodiscard]] bool argument_is(std::size_t index) const {
    return *argument_slot(index).tag == detail::type_tag<T>();
  }

  /// The argument itself, to read or to change. T must be const if the parameter is.
  template <class T>
  [[nodiscard]] T& argument(std::size_t index) const {
    return detail::thing_at<T>(
        read(argument_slot(index), detail::type_tag<T>(), std::is_const_v<T>));
  }

  /// Sends `replacement` on in the argument's place. It must last until then, and is moved from if
  /// the parameter is a value.
  template <class T>
  void substitute(std::size_t index, T& replacement) {
    point_at(argument_slot(index), detail::address_of(replacement), detail::type_tag<T>(),
             std::is_const_v<T>);
  }

  /// Sends the message, and keeps the result. An argument that is passed by value and is not
  /// trivially copyable moves with it, so it can be neither read nor sent again until it is
  /// substituted. Throws `signature_mismatch` if `receiver` is const and the selector is not.
  void send_to(detail::Receiver receiver);

  [[nodiscard]] bool has_result() const noexcept { return result_.address != 0; }

  template <class T>
  [[nodiscard]] bool result_is() const noexcept {
    return *result_.tag == detail::type_tag<T>();
  }

  template <class T>
  [[nodiscard]] T& result() const {
    return detail::thing_at<T>(read(result_, detail::type_tag<T>(), std::is_const_v<T>));
  }

  /// For a signature that returns a value.
  template <class T>
  void set_result(T value) {
    keep_result(::new (room_for_result(detail::type_tag<T>())) T(std::move(value)));
  }

  /// For a signature that returns a reference.
  template <class T>
  void set_result_reference(T& referent) {
    point_at(result_, detail::address_of(referent), detail::type_tag<T>(), std::is_const_v<T>);
  }

 protected:
  struct Slot {
    std::uintptr_t address;  // Zero for a result that is not set, or an argument that has moved on.
    const std::type_info* tag;
    bool is_const;
    bool is_moved;  // By sending it.
  };

  /// The parts that depend on the signature.
  struct Typed {
    void (*relay)(Invocation&, Object*);
    void (*destroy_result)(std::uintptr_t) noexcept;  // Null unless the result is a value.
    void* result_room;
    // For a send by name, where only the target's method says whether the message is const.
    void (*relay_to_const)(Invocation&, Object*) = nullptr;
  };

  Invocation(const AnySelector& selector, bool was_nil, std::span<Slot> arguments, Slot result,
             Typed typed) noexcept
      : selector_(selector),
        arguments_(arguments),
        result_(result),
        typed_(typed),
        was_sent_to_nil_(was_nil) {}
  ~Invocation() { drop_result(); }

  template <class T>
  void keep_result(T* result) noexcept {
    result_.address = detail::address_of(*result);
  }
  [[nodiscard]] std::uintptr_t result_address() const noexcept { return result_.address; }

 private:
  [[nodiscard]] Slot& argument_slot(std::size_t index) const;
  [[nodiscard]] std::string describe(const Slot& slot) const;
  void require_type(const Slot& slot, const std::type_info& tag) const;
  [[nodiscard]] std::uintptr_t read(const Slot& slot, const std::type_info& tag,
                                    bool as_const) const;
  void point_at(Slot& slot, std::uintptr_t address, const std::type_info& tag, bool is_const);
  void* room_for_result(const std::type_info& tag);
  void drop_result() noexcept;

  AnySelector selector_;
  std::span<Slot> arguments_;
  Slot result_;
  Typed typed_;
  bool was_sent_to_nil_;
};

}  // namespace graft
