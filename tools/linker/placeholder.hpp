// The object file that reserves space for a manifest in a linker's output.
#pragma once

#include <cstddef>
#include <string>

namespace graft::linker {

/// Returns a relocatable ELF file with an allocated note of `capacity` zero bytes, which is a
/// multiple of 4. Linkers keep a note under --gc-sections, and `strip` keeps an allocated section.
[[nodiscard]] std::string make_placeholder_object(std::size_t capacity);

}  // namespace graft::linker
