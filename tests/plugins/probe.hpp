// What the test plugin and its host share.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>

#include <graft/graft.hpp>

namespace probe {

/// The host defines the class "Gauge", with a `reading` of 0.
struct Gauge : graft::Object {};

/// Each version of the plugin adds its edition.
const graft::Selector<long()> reading{"reading"};

enum class Errand : std::uint8_t {
  throw_own_type,
  throw_literal,
  throw_from_library,
  rethrow_made_exception,
  fail_to_make_exception,
  use_thread_local,
};

const graft::Selector<void(Errand)> run{"run:"};
const graft::Selector<long(const std::function<void()>&)> edition_after{"editionAfter:"};
const graft::Selector<graft::Ref<Gauge>()> make_gauge{"makeGauge"};

/// The plugin extends these classes with state types of its own, which differ from the host's.
enum class Misfit : std::uint8_t { none, name, layout_version };

enum class Fault : std::uint8_t { none, initialiser, entry_point, entry_point_with_enum };

/// The host's say in what the plugin does.
struct Script {
  std::function<void()> on_initialise = [] {};
  std::function<void(graft::Patch&)> on_entry = [](graft::Patch& /*patch*/) {};
  std::function<void()> on_gauge_destroyed = [] {};
  std::function<void()> on_finalise = [] {};
  Fault fault = Fault::none;
  Misfit misfit = Misfit::none;
  bool adds_errands = true;  // Only one applied patch can.
};

/// In a library that the plugin links to and the host does not.
[[noreturn]] GRAFT_API void throw_from_library();

}  // namespace probe

extern "C" GRAFT_API probe::Script* probe_script();
