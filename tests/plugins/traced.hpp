// What the traced plugin and its host share.
#pragma once

#include <graft/graft.hpp>

struct Tracer : graft::Object {};

/// Each calls its argument from a function of the plugin.
const graft::Selector<long(void (*)())> call_back{"callBack:"};
const graft::Selector<long(void (*)())> call_back_again{"callBackAgain:"};

/// Increments its argument that many times and restores it, with no synchronisation.
const graft::Selector<long(volatile long*, long)> increment{"increment:times:"};
