// All that the program prints.
#pragma once

#include <cstddef>
#include <span>

#include "program/outcome.hpp"

namespace graft::stress {

void print_list(std::span<const Scenario* const> scenarios, bool as_json);

/// One line on standard error that each call rewrites, if that is a terminal.
void show_progress(const Outcome& so_far, double seconds, std::size_t number, std::size_t count);
void clear_progress();

void print_table(const Report& report);
void print_json(const Report& report);

/// On standard error: what went wrong, and the command that repeats it.
void print_failures(const Report& report);

}  // namespace graft::stress
