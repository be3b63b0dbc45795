#include "runtime/foundation/text/text.hpp"

#include <algorithm>

#include "runtime/foundation/raise.hpp"

namespace graft::foundation {

void Text::raise_beyond(std::size_t index, std::size_t length) {
  raise(Fault::range, "index {} is beyond a string of length {}", index, length);
}

void Text::raise_beyond(std::size_t start, std::size_t count, std::size_t length) {
  raise(Fault::range, "range {{{}, {}}} is beyond a string of length {}", start, count, length);
}

Width Text::least_width() const noexcept {
  if (width == Width::ascii) return width;
  const char32_t bits = visit([]<class Unit>(std::span<const Unit> all) -> char32_t {
    Unit seen = 0;
    for (const Unit unit : all) seen |= unit;
    return seen;
  });
  if (bits < 0x80) return Width::ascii;
  return bits < 0x10000 ? Width::bmp : Width::full;
}

void Text::convert_to(void* to, Width width_there) const noexcept {
  visit([&](auto all) {
    with_units(to, width_there, [&](auto* out) { std::copy_n(all.data(), all.size(), out); });
  });
}

}  // namespace graft::foundation
