// Where the checking allocator and the host's choice of allocator meet.
#pragma once

#include <cstddef>

#include <graft/concurrent/allocator.hpp>

namespace graft::concurrent::checker {

/// Passes each call on to `detail::chosen_allocator()`, and keeps the ledger.
Allocator& checking_allocator() noexcept;

/// A block from `source` that is anchored for good, or null.
void* allocate_anchored(Allocator& source, std::size_t size, std::size_t alignment) noexcept;

}  // namespace graft::concurrent::checker

namespace graft::concurrent::detail {
/// The host's choice, or else the default. It leaves the choice open.
Allocator& chosen_allocator() noexcept;
}  // namespace graft::concurrent::detail
