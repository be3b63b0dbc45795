// How many of the process's applied lists have each name. It spares the check of a method whose
// name is in no other list a search of all the superclasses. Under the commit lock.
#pragma once

#include "runtime/commit/draft.hpp"

namespace graft::detail {

/// Counts the lists that the draft brings, and no longer those that it takes away.
void add_to_tally(const Draft& draft) noexcept;

/// The reverse.
void take_from_tally(const Draft& draft) noexcept;

/// For a name that a counted list has. False may also mean that it is not known.
bool is_in_one_list(NameId name, const CommitLock& lock) noexcept;

}  // namespace graft::detail
