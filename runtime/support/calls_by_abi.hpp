// For a function that calls through a pointer whose own type the runtime cannot name: an IMP, an
// exit handler, or a helper that the compiler wrote. The ABI says how they are called.
#pragma once

#ifdef __clang__
#define GRAFT_CALLS_BY_ABI [[clang::no_sanitize("function")]]
#else
#define GRAFT_CALLS_BY_ABI
#endif
