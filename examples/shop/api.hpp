// The shop's HTTP interface.
//
//   POST /quote  {"tea": 2, "mug": 1}
//   200          {"total":3000,"receipt":[["2 tea",1800],["1 mug",1200]]}
#pragma once

#include <graft/graft.hpp>

#include "audit.hpp"
#include "http_server.hpp"

namespace shop {

/// A bad request gets a 4xx status and a line of plain text. Each quote goes through `audit`.
Response answer(const graft::Runtime& runtime, Audit& audit, const Request& request);

}  // namespace shop
