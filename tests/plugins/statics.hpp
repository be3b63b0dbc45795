// What statics_plugin.cpp and its host share.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "probe.hpp"

namespace probe {

/// The plugin's `reading`: the sum of a namespace-scope and a function-local static.
inline constexpr long statics_reading = 42;

enum class Scenario : std::uint8_t {
  none,
  defer_chain,
  retire_chain,
  defer_in_destructor,
  defer_in_finalizer,
  replace_log_sink_in_destructor,
  set_log_sink,
};

/// The plugin calls it with the name of each event. It must outlive the plugin.
using EventHandler = std::function<void(std::string_view event)>;

const graft::Selector<void(Scenario, const EventHandler*)> start_scenario{"startScenario:handler:"};

}  // namespace probe
