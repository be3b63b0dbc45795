// What the benchmark's rows and its plugins share.
#pragma once

#include <cstddef>

#include <graft/graft.hpp>

namespace graft::bench {

struct Counter : Object {
  long value = 1;
};

using Getter = Selector<long()>;

/// A method. Each N is separate code, so a call through a pointer has to predict which.
template <std::size_t N>
struct Get {
  long operator()(const Counter& self) const { return self.value + static_cast<long>(N); }
};

inline const Getter get{"get"};

}  // namespace graft::bench
