// The library's side of the ThreadSanitizer check in export.hpp.
#include <graft/export.hpp>

// GNU ld prints the text of this section when a program refers to the symbol in its name.
#define GRAFT_EXPLAIN_MISSING(compiler)                                            \
  asm(".pushsection .gnu.warning.graft_must_be_built_by_" compiler                 \
      "_with_GRAFT_SANITIZE_set_to_thread\n"                                       \
      ".asciz \"this code is built by " compiler                                   \
      " with -fsanitize=thread and graft is not, so ThreadSanitizer cannot work; " \
      "configure graft with -DGRAFT_SANITIZE=thread and the same compiler\"\n"     \
      ".popsection")

#ifdef GRAFT_THREAD_SANITIZER
void GRAFT_INSTRUMENTED() noexcept {}
#endif
#if !defined(GRAFT_THREAD_SANITIZER) || !defined(__clang__)
GRAFT_EXPLAIN_MISSING("clang");
#endif
#if !defined(GRAFT_THREAD_SANITIZER) || defined(__clang__)
GRAFT_EXPLAIN_MISSING("gcc");
#endif
