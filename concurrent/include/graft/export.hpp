// Symbol visibility, and the checks that a program has C++23 and agrees with the library about
// ThreadSanitizer.
#pragma once

#if defined(__cplusplus) && __cplusplus < 202302L
#error "graft's C++ headers need C++23; compile with -std=c++23"
#endif

/// Exported from graft's shared libraries.
#define GRAFT_API __attribute__((visibility("default")))

/// One copy in each executable or shared library, never merged with another's.
#define GRAFT_LOCAL __attribute__((visibility("hidden")))

/// Thread-local state that inline code reaches with one load and no call.
#define GRAFT_FAST_TLS __attribute__((tls_model("initial-exec"))) constinit thread_local

#if __has_feature(thread_sanitizer)
#define GRAFT_THREAD_SANITIZER
#endif

#ifdef GRAFT_THREAD_SANITIZER
// ThreadSanitizer cannot see the synchronisation inside a library that was built without it, and
// would report races that are not there. Mixing the runtimes of g++ and clang crashes. Only a
// library instrumented by the same compiler defines this symbol, so such a program fails to link;
// the name, and a note from the linker, say what to do.
#ifdef __clang__
#define GRAFT_INSTRUMENTED graft_must_be_built_by_clang_with_GRAFT_SANITIZE_set_to_thread
#else
#define GRAFT_INSTRUMENTED graft_must_be_built_by_gcc_with_GRAFT_SANITIZE_set_to_thread
#endif
extern "C" GRAFT_API void GRAFT_INSTRUMENTED() noexcept;

namespace graft::detail {
[[gnu::constructor]] GRAFT_LOCAL inline void require_instrumented_library() noexcept {
  GRAFT_INSTRUMENTED();
}
}  // namespace graft::detail
#endif
