#include "runtime/foundation/text/literal.hpp"

#include <bit>

#include "concurrent/checker/hooks.hpp"
#include "runtime/foundation/text/encodings.hpp"
#include "runtime/registry/intern_table.hpp"

namespace graft::foundation {

std::uintptr_t Literal::convert(std::uintptr_t utf16) {
  constexpr bool is_big = std::endian::native == std::endian::big;
  Owned string = from_bytes({reinterpret_cast<const char*>(utf16), size_},
                            is_big ? Encoding::utf16_big : Encoding::utf16_little);
  if (!string) raise(Fault::conversion, "a string literal is not valid UTF-16");
  concurrent::checker::anchor(string.get());
  const std::uintptr_t fresh = reinterpret_cast<std::uintptr_t>(string.get()) + converted;
  // A thread that loses finds the winner's string in `utf16`, and acquires it.
  if (!data_.compare_exchange_strong(utf16, fresh, std::memory_order_acq_rel,
                                     std::memory_order_acquire)) {
    return utf16;
  }
  return reinterpret_cast<std::uintptr_t>(string.release()) + converted;
}

const char* TaggedLiteral::c_string() const {
  static constinit char space = 0;
  Room room;
  return detail::intern<detail::Interned>(&space, unpack(room), [](const auto&) {}).text.c_str();
}

}  // namespace graft::foundation
