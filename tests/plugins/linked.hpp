// What the linked plugin, its libraries and their host share. The plugin needs libprobe-rate.so,
// which needs libprobe-base.so. The tests make new builds of each by editing a digit in its file.
#pragma once

#include <graft/export.hpp>

extern "C" {
GRAFT_API long probe_get_rate();  // Ten times the base's digit, plus the rate's.
GRAFT_API long probe_get_base();

// The host and the plugin both define and export these, with the values 1 and 2.
GRAFT_API long probe_own_function();
GRAFT_API extern const volatile long probe_own_constant;
GRAFT_API extern long probe_own_variable;
GRAFT_API extern thread_local long probe_own_thread_local;
}
