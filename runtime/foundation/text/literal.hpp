// String literals, as clang writes them.
//
// A literal that is not ASCII is UTF-16, which may have surrogates. Its first use converts it, and
// swaps the stored string in for its characters, with no lock. That string lasts for good.
#pragma once

#include <objc/objc.h>

#include <array>
#include <cstdint>
#include <string_view>

#include <graft/concurrent/atomic.hpp>

#include "runtime/foundation/text/stored_text.hpp"

namespace graft::foundation {

class Literal {
 public:
  static Literal& of(id string) noexcept { return *reinterpret_cast<Literal*>(string); }

  [[nodiscard]] bool is_ascii() const noexcept { return (flags_ & encoding_bits) == 0; }

  /// A zero follows it.
  [[nodiscard]] std::string_view ascii() const noexcept {
    return {reinterpret_cast<const char*>(data_.load(std::memory_order_relaxed)), length_};
  }

  /// For one that is not ASCII.
  const StoredText& stored() {
    // Acquire pairs with the swap in `convert`: the stored string is complete.
    std::uintptr_t data = data_.load(std::memory_order_acquire);
    if ((data & converted) == 0) [[unlikely]]
      data = convert(data);
    return StoredText::of(reinterpret_cast<id>(data - converted));
  }

  [[nodiscard]] Text text() { return is_ascii() ? Text::of_ascii(ascii()) : stored().text(); }

 private:
  static constexpr std::uint32_t encoding_bits = 3;
  static constexpr std::uintptr_t converted = 1;

  std::uintptr_t convert(std::uintptr_t utf16);

  [[maybe_unused]] Class isa_;
  std::uint32_t flags_;
  std::uint32_t length_;
  std::uint32_t size_;
  [[maybe_unused]] std::uint32_t hash_;
  concurrent::Atomic<std::uintptr_t> data_;
};

/// Up to 8 ASCII characters in the pointer itself: 7 bits each from the top, and then the length.
class TaggedLiteral {
 public:
  static constexpr std::uintptr_t tag = 4;
  using Room = std::array<char, 8>;

  static bool is_one(id object) noexcept {
    return reinterpret_cast<std::uintptr_t>(object) % 8 == tag;
  }

  explicit TaggedLiteral(id string) noexcept : bits_(reinterpret_cast<std::uintptr_t>(string)) {}

  [[nodiscard]] std::size_t length() const noexcept { return bits_ >> 3U & 0xfU; }

  [[nodiscard]] char operator[](std::size_t index) const noexcept {
    return static_cast<char>(bits_ >> (57 - (7 * index)) & 0x7fU);
  }

  std::string_view unpack(Room& room) const noexcept {
    for (std::size_t index = 0; index < room.size(); ++index) room[index] = (*this)[index];
    return {room.data(), length()};
  }

  /// It lasts for good, as that of any other literal does.
  [[nodiscard]] const char* c_string() const;

 private:
  std::uintptr_t bits_;
};

}  // namespace graft::foundation
