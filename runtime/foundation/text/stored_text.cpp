#include "runtime/foundation/text/stored_text.hpp"

#include <objc/runtime.h>

#include <algorithm>
#include <functional>
#include <new>

#include "runtime/foundation/text/unicode.hpp"

namespace graft::foundation {

constinit StringClasses string_classes{};

std::size_t hash_of(Text text) noexcept { return std::hash<std::string_view>{}(text.bytes()); }

Owned StoredText::allocate(Width width, std::size_t length) {
  Class cls = string_classes.ascii;
  if (width != Width::ascii) cls = width == Width::bmp ? string_classes.bmp : string_classes.full;
  Owned string{class_createInstance(cls, sizeof(StoredText) + (length * size_of(width)) + 1)};
  if (!string) throw std::bad_alloc{};
  new (&of(string.get())) StoredText{width, length};
  return string;
}

std::string_view StoredText::utf8() const {
  if (width_ == Width::ascii) return text().bytes();
  // Acquire pairs with the release of the thread whose shadow was kept: its bytes are written.
  const Shadow* kept = shadow_.load(std::memory_order_acquire);
  if (kept != nullptr) return kept->bytes;
  auto fresh = std::make_unique<Shadow>();
  append_utf8(fresh->bytes, text());
  if (shadow_.compare_exchange_strong(kept, fresh.get(), std::memory_order_acq_rel,
                                      std::memory_order_acquire)) {
    kept = fresh.release();
  }
  return kept->bytes;
}

std::size_t StoredText::hash() const noexcept {
  std::size_t known = hash_.load(std::memory_order_relaxed);
  if (known == 0) hash_.store(known = hash_of(text()), std::memory_order_relaxed);
  return known;
}

Owned copy_of(const Text& text) {
  const Width width = text.least_width();
  Owned string = StoredText::allocate(width, text.length);
  text.copy_to(StoredText::of(string.get()).units(), width);
  return string;
}

Owned join(std::span<const Text> parts) {
  Width width = Width::ascii;
  std::size_t length = 0;
  for (const Text& part : parts) {
    width = std::max(width, part.width);
    length += part.length;
  }
  Owned string = StoredText::allocate(width, length);
  auto* out = static_cast<std::byte*>(StoredText::of(string.get()).units());
  for (const Text& part : parts) {
    part.copy_to(out, width);
    out += part.length * size_of(width);
  }
  return string;
}

}  // namespace graft::foundation
