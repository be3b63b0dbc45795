#include "runtime/foundation/calls/signature.hpp"

#include <graft/error.hpp>

#include "concurrent/checker/hooks.hpp"
#include "runtime/foundation/calls/forwarder.hpp"
#include "runtime/support/arithmetic.hpp"

namespace graft::foundation {
namespace {

/// Without the class names and block signatures that clang adds in a method list.
std::string plain_type(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_object = text.front() == '@';
    plain += text.substr(0, text.starts_with("@?") ? 2 : 1);
    text.remove_prefix(is_object ? objc::first_type(text).text.size() : 1);
  }
  return plain;
}

Slot::Holds held_by(const objc::EncodedType& type, std::string_view plain) noexcept {
  if (type.code == '@') return plain.ends_with('?') ? Slot::Holds::block : Slot::Holds::object;
  if (type.code == '*') return Slot::Holds::c_string;
  return type.is_one_of("csil") ? Slot::Holds::signed_integer : Slot::Holds::bits;
}

}  // namespace

Signature::Signature() = default;
Signature::~Signature() = default;

const Signature& Signature::of(const char* types) {
  static constinit char space = 0;
  return detail::intern<Signature>(&space, required(types, "type encoding"),
                                   [types](Signature& fresh) { fresh.read(types); });
}

void Signature::read(const char* types) {
  const std::vector<objc::EncodedType> all = objc::method_types(types);
  if (all.empty() || all.back().code == '\0')
    raise(Fault::invalid_argument, "the type encoding {:?} is malformed", std::string_view{types});
  result = place(all.front());
  for (const objc::EncodedType& type : std::span{all}.subspan(1)) arguments.push_back(place(type));

  const auto is_pointer = [&](std::size_t index) {
    return index < arguments.size() && arguments[index].size == sizeof(void*);
  };
  try {
    if (is_pointer(0) && is_pointer(1)) {
      forwarder_ = std::make_unique<Forwarder>(types, *this, *this);
    } else {
      fault_ = "it does not start with a receiver and a selector";
    }
  } catch (const Error& error) {
    fault_ = error.what();
  }
  object = make_signature_object(*this);
  concurrent::checker::anchor(object.get());
}

Slot Signature::place(const objc::EncodedType& type) {
  Slot slot{plain_type(type.text), type.code == '[' ? sizeof(void*) : type.size, frame_size, {}};
  slot.holds = held_by(type, slot.type);
  plain_text += slot.type;
  // libffi writes a whole register for a small result.
  frame_size += detail::round_up(slot.size, alignment);
  return slot;
}

const Slot& Signature::argument(long index) const {
  if (index >= 0 && static_cast<std::size_t>(index) < arguments.size())
    return arguments[static_cast<std::size_t>(index)];
  raise(Fault::invalid_argument, "the signature {} has {} arguments, and none at index {}",
        plain_text, arguments.size(), index);
}

const objc::Thunk& Signature::forwarder() const {
  if (forwarder_) return *forwarder_;
  raise(Fault::invalid_argument, "the signature {} cannot be invoked: {}", plain_text, fault_);
}

}  // namespace graft::foundation
