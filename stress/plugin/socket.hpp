// What the scenario "plugins" and its plugins share.
#pragma once

#include <cstdint>

#include <graft/object.hpp>
#include <graft/ref.hpp>
#include <graft/selector.hpp>

namespace graft::stress {

/// The host's class "Socket" answers 0. A plugin calls `meanwhile`, and adds its edition.
const Selector<std::uint64_t(void (*meanwhile)())> edition{"editionAfter:"};

/// An object whose destructor, which is the plugin's code, writes the edition to `witness`.
const Selector<Ref<Object>(std::uint64_t* witness)> make_keepsake{"makeKeepsake:"};

/// Throws an exception of the plugin's own type, whose `what()` is the edition.
const Selector<void()> throw_edition{"throwEdition"};

}  // namespace graft::stress
