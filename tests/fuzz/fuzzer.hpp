// What the fuzzers share. Each defines `try_input`, and includes this file once.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace graft::fuzz {

void try_input(std::string_view input);

/// libFuzzer keeps the input of a run that aborts.
inline void require(bool condition, std::string_view otherwise, std::string_view subject = {}) {
  if (condition) return;
  fmt::print(stderr, "{}: {:?}\n", otherwise, subject);
  std::abort();
}

inline bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

}  // namespace graft::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls this name.
extern "C" [[gnu::used]] inline int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                                           std::size_t size) {
  graft::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
