// Names such as `-[Cart total]` for the thunks of a plugin's methods, in its cached copy.
//
// A selector is a run-time value, so the compiler cannot name a thunk after it. Once the entry
// point has built its patch, each thunk is renamed in the symbol table and in the debug
// information. Neither is mapped, so running code is not affected.
//
// A debugger reads the section table during dlopen, before the names are known. So a copy is
// created with a zero-filled area at its end, which both string sections are extended over.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/plugins/elf_rewriter.hpp"

namespace graft::detail {

struct PatchSpec;

/// Adds the area for names to `content`, the copy of `bytes`, unless the file is stripped.
void reserve_method_names(CopyContent& content, std::string_view bytes);

/// Names the methods of `patch` in the copy at `path`, unless a process has done so already.
/// `bytes` is the plugin's file, which is mapped at `load_address`. A copy that cannot be written
/// keeps the compiler's names.
void write_method_names(const std::string& path, std::string_view bytes,
                        std::uintptr_t load_address, const PatchSpec& patch);

}  // namespace graft::detail
