// Under ThreadSanitizer, clang calls these two in each -dealloc and +initialize. Its runtime lies
// in the program, which exports them only if a library that it links refers to them. Without that,
// no plugin with such a method could be loaded.
#include <graft/export.hpp>

#if defined(GRAFT_THREAD_SANITIZER) && defined(__clang__)
asm(".pushsection .data\n"
    ".balign 8\n"
    ".quad __tsan_ignore_thread_begin, __tsan_ignore_thread_end\n"
    ".popsection");
#endif
