// What a plugin's file holds for the loader: a note, an entry point and, if it is unloadable, hooks
// that count its exceptions.
#pragma once

#include <typeinfo>

#include <graft/detail/code.hpp>
#include <graft/export.hpp>

// The assembler writes the note, so its fields are macros.
// NOLINTBEGIN(modernize-macro-to-enum)

/// Raise it with every change to the note, or to a layout or call that inline code relies on.
#define GRAFT_PLUGIN_ABI 6

#ifdef GRAFT_UNLOADABLE
#define GRAFT_NOTE_UNLOADABLE 1
#else
#define GRAFT_NOTE_UNLOADABLE 0
#endif

#ifdef GRAFT_THREAD_SANITIZER
#define GRAFT_NOTE_THREAD_SANITIZER 1
#else
#define GRAFT_NOTE_THREAD_SANITIZER 0
#endif

// Strings cross between graft, its host and its plugins, so all must agree on what one is.
#ifndef __GLIBCXX__
#define GRAFT_NOTE_STANDARD_LIBRARY 2
#elif _GLIBCXX_USE_CXX11_ABI
#define GRAFT_NOTE_STANDARD_LIBRARY 0
#else
#define GRAFT_NOTE_STANDARD_LIBRARY 1
#endif

// NOLINTEND(modernize-macro-to-enum)

#define GRAFT_SPELLING(...) #__VA_ARGS__
#define GRAFT_TEXT(...) GRAFT_SPELLING(__VA_ARGS__)

// An ELF note of owner "graft" and type 1, which is read without running the plugin. Whatever else
// changes, its first word is the ABI number. As a C++ variable, AddressSanitizer would pad it.
// clang-format off
#define GRAFT_PLUGIN_NOTE(name)                                                 \
  __asm__(".pushsection .note.graft, \"a\", %note\n"                            \
          ".balign 4\n"                                                         \
          ".long 6, .Lgraft_note_end - .Lgraft_note, 1\n"                       \
          ".asciz \"graft\"\n"                                                  \
          ".balign 4\n"                                                         \
          ".Lgraft_note: .long " GRAFT_TEXT(GRAFT_PLUGIN_ABI) "\n"              \
          ".byte " GRAFT_TEXT(GRAFT_NOTE_UNLOADABLE, GRAFT_NOTE_THREAD_SANITIZER, \
                              GRAFT_NOTE_STANDARD_LIBRARY, 0) "\n"              \
          ".ascii " GRAFT_TEXT(name) "\n"                                       \
          ".Lgraft_note_end: .balign 4\n"                                       \
          ".popsection")
// clang-format on

namespace graft {

class Patch;

namespace detail {

/// What a plugin's `graft_plugin_entry` returns.
struct PluginEntry {
  void (*build)(Patch&);
  CodeUses** code;
};

using ExceptionDestructor = void (*)(void*);

/// Counts the exception as a user of `code`. Returns the destructor to give it in place of its own.
/// Lock-free.
GRAFT_API ExceptionDestructor count_exception(void* exception, ExceptionDestructor destructor,
                                              CodeUses* code) noexcept;

/// For an exception that is freed without being destroyed. Does nothing if it was not counted.
GRAFT_API void uncount_exception(void* exception) noexcept;

#ifdef GRAFT_UNLOADABLE
// The linker's --wrap sends the plugin's calls of each of these to its hook.
[[noreturn]] void real_throw(void*, std::type_info*,
                             ExceptionDestructor) __asm__("__real___cxa_throw");
void* real_init_exception(void*, std::type_info*, ExceptionDestructor) noexcept
    __asm__("__real___cxa_init_primary_exception");
void real_free_exception(void*) noexcept __asm__("__real___cxa_free_exception");

[[noreturn]] GRAFT_LOCAL inline void hook_throw(
    void* exception, std::type_info* type,
    ExceptionDestructor destructor) __asm__("__wrap___cxa_throw");
GRAFT_LOCAL inline void* hook_init_exception(void* exception, std::type_info* type,
                                             ExceptionDestructor destructor) noexcept
    __asm__("__wrap___cxa_init_primary_exception");
GRAFT_LOCAL inline void hook_free_exception(void* exception) noexcept
    __asm__("__wrap___cxa_free_exception");

[[gnu::used]] inline void hook_throw(void* exception, std::type_info* type,
                                     ExceptionDestructor destructor) {
  real_throw(exception, type, count_exception(exception, destructor, this_code));
}

// std::make_exception_ptr makes an exception without throwing it.
[[gnu::used]] inline void* hook_init_exception(void* exception, std::type_info* type,
                                               ExceptionDestructor destructor) noexcept {
  return real_init_exception(exception, type, count_exception(exception, destructor, this_code));
}

// If the copy constructor then throws, it frees the exception and runs no destructor.
[[gnu::used]] inline void hook_free_exception(void* exception) noexcept {
  uncount_exception(exception);
  real_free_exception(exception);
}
#endif

}  // namespace detail
}  // namespace graft
