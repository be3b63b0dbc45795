// A request's target, such as /why?class=Cart&selector=total. These are pure functions.
#pragma once

#include <string>
#include <string_view>

#include <graft/control/client.hpp>

namespace graft::control {

struct Target {
  std::string path;
  Parameters query;
};

/// Accepts origin-form and absolute-form (RFC 9112, section 3.2). Throws a Rejection for a bad
/// escape or a repeated name.
Target parse_target(std::string_view text);

std::string target_text(std::string_view path, const Parameters& query);

/// Throws a Rejection if that name is there already.
void add_parameter(Parameters& parameters, const std::string& name, const std::string& value);

}  // namespace graft::control
