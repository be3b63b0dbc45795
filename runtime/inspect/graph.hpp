// Drawing runtimes in the DOT language.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/inspect/census.hpp"

namespace graft::detail {

/// The statements for the census's classes. `number` keeps several runtimes' nodes apart.
std::string draw(const Census& census, std::size_t number);

/// A whole file with those statements.
std::string as_digraph(std::string_view statements);

}  // namespace graft::detail
