// The process-wide table of interned records. It is lock-free, and records are never removed.
//
// It uses the standard allocator: selectors are interned before `main`, when a host has had no
// chance to choose one.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <graft/export.hpp>

namespace graft::detail {

/// A record is identified by a text within a space. Any address can be a space, and all records in
/// one space are of one type.
struct Interned {
  const void* space = nullptr;
  std::string text;
};

GRAFT_API Interned* find_interned(const void* space, std::string_view text) noexcept;

/// Adds `fresh`, unless another thread added its like first. Returns the one in the table.
GRAFT_API Interned& insert_interned(const void* space, std::string_view text, Interned& fresh);

/// The record for `text`. If it is new, `fill(Record&)` completes it before others can see it.
template <class Record, class Fill>
Record& intern(const void* space, std::string_view text, Fill fill) {
  if (Interned* known = find_interned(space, text)) return static_cast<Record&>(*known);
  auto fresh = std::make_unique<Record>();
  fill(*fresh);
  Interned& winner = insert_interned(space, text, *fresh);
  return &winner == fresh.get() ? *fresh.release() : static_cast<Record&>(winner);
}

}  // namespace graft::detail
