// Type encodings. Any text is safe to pass.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <graft/export.hpp>

namespace graft::objc {

struct EncodedType {
  /// A part that is a floating-point number, or else an integer or a pointer.
  struct Scalar {
    [[nodiscard]] bool is_long_double() const noexcept { return is_float && size > sizeof(double); }

    std::size_t offset;
    std::size_t size;
    bool is_float;
  };
  static constexpr std::size_t largest_in_registers = 64;

  [[nodiscard]] bool is_one_of(std::string_view codes) const noexcept {
    return codes.contains(code);
  }
  [[nodiscard]] bool is_pointer() const noexcept { return is_one_of("@#:*^"); }
  [[nodiscard]] bool has_integer_in(std::size_t start, std::size_t bytes) const noexcept;
  [[nodiscard]] bool has_long_double() const noexcept;

  std::string_view text;  // With its qualifiers.
  char code = '\0';       // After those. Zero if it is malformed.
  std::size_t size = 0;
  std::size_t alignment = 1;
  bool is_indirect = false;     // It is passed and returned by address, whatever its size.
  std::vector<Scalar> scalars;  // Those within the first `largest_in_registers` bytes.
};

GRAFT_API EncodedType first_type(std::string_view text);

/// The result and then each argument. It ends at the first that is malformed, or a
/// vector. An argument that is packed or over-aligned, or holds a vector, has no size.
GRAFT_API std::vector<EncodedType> method_types(const char* text);

}  // namespace graft::objc
