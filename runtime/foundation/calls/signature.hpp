// A method's types, and where an invocation keeps values of them.
#pragma once

#include <objc/objc.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "runtime/foundation/raise.hpp"
#include "runtime/objc/encoding.hpp"
#include "runtime/registry/intern_table.hpp"

namespace graft::objc {
class Thunk;
}

namespace graft::foundation {

/// The result, or one argument.
struct Slot {
  enum class Holds : std::uint8_t { bits, signed_integer, object, block, c_string };

  std::string type;  // As @encode gives it.
  std::size_t size;
  std::size_t offset;
  Holds holds;
};

/// There is one for each encoding, and it never changes or goes.
class Signature : public detail::Interned {
 public:
  static constexpr std::size_t alignment = 16;  // Of each slot.

  /// Raises if it is malformed.
  static const Signature& of(const char* types);

  Signature();
  ~Signature();

  /// Raises if there is none.
  [[nodiscard]] const Slot& argument(long index) const;

  /// It calls methods of this signature, and forwards what is sent to it as an invocation. Raises
  /// if the types are not a method's, or cannot be passed.
  [[nodiscard]] const objc::Thunk& forwarder() const;

  Slot result{};
  std::vector<Slot> arguments;
  std::size_t frame_size = 0;
  std::string plain_text;  // All types with no offsets.
  Owned object;            // Its NSMethodSignature.

 private:
  void read(const char* types);
  Slot place(const objc::EncodedType& type);

  std::unique_ptr<objc::Thunk> forwarder_;
  std::string fault_;  // Why there is none.
};

/// These two are defined with NSMethodSignature. The second raises for any other object.
Owned make_signature_object(const Signature& signature);
const Signature& signature_in(id object);

}  // namespace graft::foundation
