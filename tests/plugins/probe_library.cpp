#include "probe.hpp"

namespace {

struct LibraryError : std::exception {
  const char* what() const noexcept override { return "from the library"; }
};

}  // namespace

void probe::throw_from_library() { throw LibraryError{}; }
