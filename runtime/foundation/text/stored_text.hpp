// A string that was made at run time: one block, with the characters at its end.
//
// It has the narrowest width that holds its characters, so equal text is equal bytes. Only its hash
// and its UTF-8 shadow are written after it is made, on first use and with no lock. Threads that
// race compute the same hash. Of their shadows the first is kept, and is freed with the string.
#pragma once

#include <objc/objc.h>

#include <span>

#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/atomic.hpp>

#include "runtime/foundation/raise.hpp"
#include "runtime/foundation/text/text.hpp"

namespace graft::foundation {

/// The classes of the strings, which their +load fills in.
struct StringClasses {
  [[nodiscard]] bool has_stored(Class cls) const noexcept {
    return cls == ascii || cls == bmp || cls == full;
  }
  [[nodiscard]] bool has(Class cls) const noexcept {
    return has_stored(cls) || cls == literal || cls == tagged;
  }

  Class ascii;
  Class bmp;
  Class full;
  Class literal;
  Class tagged;
};
extern StringClasses string_classes;

/// For a text in its narrowest width.
std::size_t hash_of(Text text) noexcept;

/// It lies right after the object's isa, and starts as zeroes.
class StoredText {
 public:
  /// The caller writes the units.
  static Owned allocate(Width width, std::size_t length);

  static StoredText& of(id string) noexcept {
    return *reinterpret_cast<StoredText*>(reinterpret_cast<Class*>(string) + 1);
  }

  StoredText(const StoredText&) = delete;
  StoredText& operator=(const StoredText&) = delete;
  ~StoredText() { delete shadow_.load(std::memory_order_relaxed); }

  [[nodiscard]] void* units() noexcept { return this + 1; }
  [[nodiscard]] Text text() const noexcept { return {this + 1, length_, width_}; }

  /// A zero follows it.
  [[nodiscard]] std::string_view utf8() const;
  [[nodiscard]] std::size_t hash() const noexcept;

 private:
  struct Shadow : concurrent::Allocated {
    concurrent::String bytes;
  };

  StoredText(Width width, std::size_t length) noexcept : length_(length), width_(width) {}

  std::size_t length_;
  mutable concurrent::Atomic<std::size_t> hash_{0};  // Zero until it is known.
  mutable concurrent::Atomic<const Shadow*> shadow_{nullptr};
  Width width_;
};

Owned copy_of(const Text& text);

/// Each part has its narrowest width.
Owned join(std::span<const Text> parts);

}  // namespace graft::foundation
