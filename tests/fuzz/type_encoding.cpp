// Any text as an Objective-C type encoding: each type is a piece of that text which means the same
// alone, and its layout is one that a type can have.
#include <bit>
#include <string>

#include "runtime/objc/encoding.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace graft::fuzz {
namespace {

using objc::EncodedType;

void check_layout(const EncodedType& type) {
  require(std::has_single_bit(type.alignment) && type.size % type.alignment == 0,
          "a size does not fit its alignment", type.text);
  require(type.scalars.size() <= EncodedType::largest_in_registers * type.text.size(),
          "a short text makes a long list of scalars", type.text);
  for (const EncodedType::Scalar& scalar : type.scalars)
    require(scalar.offset + scalar.size <= type.size, "a scalar lies outside its type", type.text);
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text{input.substr(0, input.find('\0'))};
  for (const EncodedType& type : objc::method_types(text.c_str())) {
    require(!type.text.empty(), "a type takes no text", input);
    if (type.code == '\0') {
      require(type.size == 0 && text.ends_with(type.text),
              "a malformed type has a size, or does not end the text", input);
      continue;
    }
    check_layout(type);
    const EncodedType alone = objc::first_type(type.text);
    require(alone.text == type.text && alone.size == type.size && alone.alignment == type.alignment,
            "a type depends on what follows it", input);
  }
}

}  // namespace graft::fuzz
