// What the plugin loader needs of the reclaimer, beyond retire.hpp.
#pragma once

#include <cstdint>

#include <graft/export.hpp>

namespace graft::concurrent::detail {

/// Returns how many times the calling thread has called `retire`.
GRAFT_API std::uint64_t get_retirement_count() noexcept;

}  // namespace graft::concurrent::detail
