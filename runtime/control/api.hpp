// The endpoint's paths. docs/reference/control.md describes them.
#pragma once

#include "runtime/control/http.hpp"

namespace graft::control {

class Patcher;
struct Peer;

/// Whatever goes wrong becomes a response, as long as there is memory for one.
Response answer(Patcher& patcher, const Request& request, const Peer& peer,
                const Connection& connection);

Response response_for(const Rejection& rejection);

}  // namespace graft::control
