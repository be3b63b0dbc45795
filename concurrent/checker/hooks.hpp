// What the rest of graft tells the checking allocator. With the checker off, each hook is one test
// of a flag. An address may be anywhere inside its block; one that is in no block is ignored.
#pragma once

#include <string_view>

#include <graft/export.hpp>

namespace graft::concurrent::checker {

/// Set as the library loads, before any of its users' code runs.
GRAFT_API extern bool is_on;

/// What a layer above says of some of its blocks.
struct BlockKind {
  std::string_view noun;  // Comes before the block's name in a report.
  bool is_object;         // Such a block is listed even if another leaked block holds it.
  void (*on_free)(void* address) noexcept;  // Last write before the quarantine. Must not allocate.
};

struct Label {
  const BlockKind* kind = nullptr;
  std::string_view name;  // Valid for the life of the process.
  void* address = nullptr;
};

// Call these only if `is_on`.
GRAFT_API void set_label(const Label& label) noexcept;
GRAFT_API void add_anchors(const void* address, int count) noexcept;
GRAFT_API void add_root(const void* word) noexcept;
GRAFT_API void keep_symbols_of(const char* path) noexcept;

/// Stops the program with `what`, the caller's stack, and those of the freed block at `address`.
[[noreturn]] GRAFT_API void stop_at_use_of_freed(std::string_view what,
                                                 const void* address) noexcept;

/// While a block has an anchor, neither it nor anything that it leads to is a leak.
inline void anchor(const void* address, int count = 1) noexcept {
  if (is_on) [[unlikely]]
    add_anchors(address, count);
}

/// For a word that is in no block and lasts for good. Nothing that it leads to is a leak.
inline void root(const void* word) noexcept {
  if (is_on) [[unlikely]]
    add_root(word);
}

/// As a member, anchors its block until that is freed. It is for a record that graft holds from
/// where the checker does not look: a oneTBB table, thread-local storage, or a user's handle.
struct Anchor {
  Anchor() noexcept { anchor(this); }
};

/// Call it once a library is unmapped, while its name `path` still opens it: stacks may have frames
/// in it.
inline void library_unmapped(const char* path) noexcept {
  if (is_on) [[unlikely]]
    keep_symbols_of(path);
}

}  // namespace graft::concurrent::checker
