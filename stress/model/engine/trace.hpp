// Where in the source an operation is: for the story of a failed schedule, and for weakening.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace graft::model {

struct Event {
  const char* what;
  std::uintptr_t address;
  const void* caller;
};

/// Keep the calling thread's stack.
void enter_function(const void* caller) noexcept;
void leave_function() noexcept;

/// From now on, the orders are relaxed in functions whose names contain `site`, and on the line
/// that it names as in `epoch.cpp:54`. Empty for none.
void weaken(std::string_view site);
std::memory_order effective(std::memory_order order, const void* caller);

/// Starts a story of all steps, and of the plain accesses to the address of the latest failure.
void start_story();
void trace_atomic(const Event& event, std::uint64_t value, std::memory_order order);
void trace_access(const Event& event, std::size_t size);
void trace_failure(const Event& event);

/// Ends the story, and returns its last lines.
std::string end_story();

}  // namespace graft::model
