// What the host and its plugins share.
#pragma once

#include <graft/graft.hpp>

namespace limiter {

struct Client : graft::Object {
  int id = 0;
};

struct Usage {
  long admitted = 0;
  long refused = 0;

  Usage& operator+=(const Usage& other) {
    admitted += other.admitted;
    refused += other.refused;
    return *this;
  }
  bool operator==(const Usage&) const = default;
};

/// Whether the request was served.
inline const graft::Selector<bool()> request{"request"};

/// From the limiter: a client's usage, or everybody's if it is sent to the class.
inline const graft::Selector<Usage()> usage{"usage"};

/// From the logger, on the class: how many requests it has seen.
inline const graft::Selector<long()> logged{"logged"};

}  // namespace limiter
