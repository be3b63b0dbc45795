// The fuzzer's first input: a plugin with each thing that the file check looks for.
#include <graft/detail/plugin_abi.hpp>

#undef GRAFT_NOTE_UNLOADABLE
#define GRAFT_NOTE_UNLOADABLE 1  // NOLINT(modernize-macro-to-enum): the assembler reads it.
GRAFT_PLUGIN_NOTE("seed");

// The symbol of `seed::Box<int, seed::Box<char> >::count`, which clang would not make unique.
__asm__(
    ".pushsection .data\n"
    ".type _ZN4seed3BoxIiNS0_IcEEE5countE, %gnu_unique_object\n"
    "_ZN4seed3BoxIiNS0_IcEEE5countE: .long 0\n"
    ".quad __objc_load\n"  // Without the note, this makes it an Objective-C plugin.
    ".popsection");

namespace {

struct Counter {
  ~Counter() { count = 0; }
  volatile int count = 0;
};

thread_local Counter counter;

}  // namespace

extern "C" [[gnu::constructor]] void graft_plugin_entry() { counter.count = 1; }
