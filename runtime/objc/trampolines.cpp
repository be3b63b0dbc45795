// objc_msgSend and its kin, for x86-64. They do what lookup.cpp's read_cached does for a method,
// and leave all else to that file. ThreadSanitizer cannot see into assembly, so its build leaves
// everything to that file.
#include <cstddef>

#include <graft/concurrent/guard.hpp>
#include <graft/detail/plugin_abi.hpp>

#include "runtime/objc/lookup.hpp"
#include "runtime/objc/newer_class.hpp"
#include "runtime/registry/cache.hpp"

#ifdef __x86_64__

// The assembler reads these, so they are macros.
// NOLINTBEGIN(modernize-macro-to-enum)
#define GRAFT_CLASS_CACHE 64
#define GRAFT_CLASS_SINCE 72
#define GRAFT_THREAD_PLAIN_PIN 8
#define GRAFT_CONTEXT_VIEW 0
#define GRAFT_ENTRY_IMP 8
#define GRAFT_ENTRY_SIZE 16
#define GRAFT_CALL_METHOD 16
#define GRAFT_STRIDE_FACTOR 0x9e3779b97f4a7c15
#ifdef GRAFT_THREAD_SANITIZER
#define GRAFT_PROBES_INLINE 0
#else
#define GRAFT_PROBES_INLINE 1
#endif
// NOLINTEND(modernize-macro-to-enum)

namespace graft::objc {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"  // Its one base comes first.
static_assert(offsetof(objc_class, cache) == GRAFT_CLASS_CACHE &&
              offsetof(objc_class, since) == GRAFT_CLASS_SINCE &&
              offsetof(objc_class, info) == sizeof(graft::Class));
#pragma GCC diagnostic pop
static_assert(offsetof(concurrent::detail::ThreadState, plain_pin) == GRAFT_THREAD_PLAIN_PIN &&
              concurrent::detail::unpinned == 0);
static_assert(offsetof(core::ThreadContext, view) == GRAFT_CONTEXT_VIEW && core::no_view == 0);
static_assert(offsetof(core::Entry, key) == 0 && offsetof(core::Entry, imp) == GRAFT_ENTRY_IMP &&
              sizeof(core::Entry) == GRAFT_ENTRY_SIZE && sizeof(core::CacheKey) == 4 &&
              core::cache_shift_bits == 31 && core::vacant_key == ~0U);
static_assert(core::stride_factor == GRAFT_STRIDE_FACTOR && core::per_line == 4 &&
              core::longest_probe == 32);
static_assert(offsetof(objc_selector, key) == 0 && tag_bits == 7);
static_assert(offsetof(WrappedCall, return_address) == 0 &&
              offsetof(WrappedCall, saved_register) == sizeof(void*) &&
              offsetof(WrappedCall, method) == GRAFT_CALL_METHOD);

extern "C" {
[[gnu::used]] bool graft_objc_has_wide_vectors = false;
}

namespace {
[[gnu::constructor(101)]] void detect_wide_vectors() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx")) graft_objc_has_wide_vectors = true;
}
}  // namespace

}  // namespace graft::objc

// clang-format off
__asm__(
".set CLASS_CACHE, " GRAFT_TEXT(GRAFT_CLASS_CACHE) "\n"
".set CLASS_SINCE, " GRAFT_TEXT(GRAFT_CLASS_SINCE) "\n"
".set THREAD_PLAIN_PIN, " GRAFT_TEXT(GRAFT_THREAD_PLAIN_PIN) "\n"
".set CONTEXT_VIEW, " GRAFT_TEXT(GRAFT_CONTEXT_VIEW) "\n"
".set ENTRY_IMP, " GRAFT_TEXT(GRAFT_ENTRY_IMP) "\n"
".set ENTRY_SIZE, " GRAFT_TEXT(GRAFT_ENTRY_SIZE) "\n"
".set CALL_METHOD, " GRAFT_TEXT(GRAFT_CALL_METHOD) "\n"
".set STRIDE_FACTOR, " GRAFT_TEXT(GRAFT_STRIDE_FACTOR) "\n"
".set PROBES_INLINE, " GRAFT_TEXT(GRAFT_PROBES_INLINE) "\n"
R"(
.pushsection .text

# Only r10 and r11 are free, so rcx waits in the red zone.
.macro graft_give_back
  movq $0, (%r11)                     # Unpins.
  mov -8(%rsp), %rcx
.endm

# Takes the entry at r10, if it has the key in ecx.
.macro graft_take_or miss
  cmp %ecx, (%r10)
  jne \miss
  mov ENTRY_IMP(%r10), %r10
  graft_give_back
  jmp *%r10
.endm

# From a cache in rcx, leaves its first entry there, and the flags say whether that is null.
.macro graft_unpack mask
  mov $-1, \mask
  shr %cl, \mask
  and $-32, %rcx
.endm

.macro graft_tagged_class self, class, spare
  mov \self, \class
  and $7, \class
  lea graft_objc_tagged_classes(%rip), \spare
  mov (\spare,\class,8), \class
.endm

# Moves the offset in r10 within its line, and looks there for the key in edx.
.macro graft_look flip
.if \flip
  xor $(\flip * ENTRY_SIZE), %r10d
.endif
  cmp %edx, (%rcx,%r10)
  je 33f
.endm

.macro graft_send name, self, self_byte, self_slot, selector, nil_result
.globl \name
.type \name, @function
.p2align 6
\name:
  .cfi_startproc
  test \self, \self
  jz 7f
.if PROBES_INLINE
  test $7, \self_byte
  jnz 6f
  mov (\self), %r10
1:
  mov %rcx, -8(%rsp)
  mov _ZN5graft10concurrent6detail11this_threadE@gottpoff(%rip), %r11
  mov %fs:THREAD_PLAIN_PIN(%r11), %r11
  test %r11, %r11
  jz 5f
  cmpq $0, (%r11)
  jne 5f
  mov _ZN5graft10concurrent6detail12global_epochE@GOTPCREL(%rip), %rcx
  mov (%rcx), %rcx
  mov %rcx, (%r11)                    # Pins. The reclaimer's membarrier is the fence.
  mov CLASS_CACHE(%r10), %rcx
2:
  graft_unpack %r10d
  jz 4f                               # The class is not committed yet.
  and (\selector), %r10d
  add %rcx, %r10
  mov (\selector), %ecx
  graft_take_or 3f
5:                                    # A scope has pinned the thread, if it has a view.
  mov _ZN5graft6detail7contextE@gottpoff(%rip), %r11
  mov %fs:CONTEXT_VIEW(%r11), %r11
  mov CLASS_CACHE(%r10), %rcx
  cmp CLASS_SINCE(%r10), %r11
  lea -16(%rsp), %r11                 # Unpinning then does nothing.
  jae 2b
4:
  graft_give_back
  jmp 8f
3:
  cmpl $-1, (%r10)                    # A vacant entry may be the empty cache, with no neighbour.
  je 4b
  xor $ENTRY_SIZE, %r10
  graft_take_or 30f
30:                                   # The other places that cache.cpp tries, up to a vacant entry.
  mov %rax, -24(%rsp)
  mov %rdx, -32(%rsp)
  mov %r8, -40(%rsp)
  mov %ecx, %edx
  test $7, \self_byte
  jnz 60f
  mov (\self), %rcx
31:
  mov CLASS_CACHE(%rcx), %rcx         # Again, since to keep it would cost every send a store.
  graft_unpack %eax
  jz 35f
  sub %rcx, %r10
  cmp %rax, %r10
  ja 35f                              # It is another by now, which the view may not have.
  cmp $3 * ENTRY_SIZE, %eax
  jb 35f                              # It has only those two entries.
  movabs $STRIDE_FACTOR, %r8
  imul %rdx, %r8
  shr $32, %r8
  or $1, %r8d
  imul $4 * ENTRY_SIZE, %r8d
  movl $8, -44(%rsp)
32:
  graft_look 3
  graft_look 1
  cmpl $-1, (%rcx,%r10)
  je 35f
  decl -44(%rsp)
  jz 35f
  xor $3 * ENTRY_SIZE, %r10d
  add %r8d, %r10d
  and %eax, %r10d
  graft_look 0
  graft_look 1
  jmp 32b
33:
  mov ENTRY_IMP(%rcx,%r10), %r10
34:
  mov -24(%rsp), %rax
  mov -32(%rsp), %rdx
  mov -40(%rsp), %r8
  graft_give_back
  test %r10, %r10
  jz 8f
  jmp *%r10
35:
  xor %r10d, %r10d
  jmp 34b
60:
  graft_tagged_class \self, %rcx, %rax
  jmp 31b
6:
  graft_tagged_class \self, %r10, %r11
  test %r10, %r10
  jnz 1b
.endif
8:
  mov $\self_slot, %r10d
  mov \selector, %r11
  jmp graft_objc_send_slowly
7:
  cmpq $0, graft_objc_nil_receiver(%rip)
  jne 8b
  \nil_result
  ret
  .cfi_endproc
.size \name, . - \name
.endm

.macro graft_zeros
  xor %eax, %eax
  xor %edx, %edx
  xorps %xmm0, %xmm0
  xorps %xmm1, %xmm1
.endm

# Only the caller knows the size of the result, and clang zeroes it.
.macro graft_same_room
  mov %rdi, %rax
.endm

graft_send objc_msgSend, %rdi, %dil, 0, %rsi, graft_zeros
graft_send objc_msgSend_fpret, %rdi, %dil, 0, %rsi, fldz
graft_send objc_msgSend_stret, %rsi, %sil, 8, %rdx, graft_same_room
.hidden graft_objc_send_own
graft_send graft_objc_send_own, %rdi, %dil, 0, %rsi, graft_zeros

.macro graft_each_argument move
  .set slot, -208
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  \move mov, %\register, slot
  .set slot, slot + 8
  .endr
  .set slot, -128
  .irp register, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
  \move movaps, %\register, slot
  .set slot, slot + 16
  .endr
.endm
.macro graft_save instruction, register, offset
  \instruction \register, \offset(%rbp)
.endm
.macro graft_restore instruction, register, offset
  \instruction \offset(%rbp), \register
.endm

# Leaves the saved integer arguments at rsp.
.macro graft_push_arguments
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  sub $208, %rsp
  graft_each_argument graft_save
.endm

.macro graft_pop_arguments
  graft_each_argument graft_restore
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
.endm

# Calls a function of rdi and rsi between those two macros, and leaves its result in r11.
.macro graft_call_saving_vectors function
  cmpb $0, graft_objc_has_wide_vectors(%rip)
  jne 91f
  call \function
  mov %rax, %r11
  jmp 92f
91:                                   # Any code may run now, so whole AVX arguments are saved.
  sub $2688, %rsp
  and $-64, %rsp
  xor %edx, %edx
  .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
  mov %rdx, \offset(%rsp)             # The save area's header.
  .endr
  mov $0x46, %eax                     # xmm, the upper halves of ymm, and those of zmm.
  xsave (%rsp)
  call \function
  mov %rax, %r11
  xor %edx, %edx
  mov $0x46, %eax
  xrstor (%rsp)
92:
.endm

# r10 has the receiver's place among the saved arguments, and r11 the selector.
.type graft_objc_send_slowly, @function
.p2align 4
graft_objc_send_slowly:
  .cfi_startproc
  graft_push_arguments
  lea (%rsp,%r10), %rdi
  mov %r11, %rsi
  mov %rdi, -144(%rbp)
  mov %rsi, -136(%rbp)
.if PROBES_INLINE
  call graft_objc_probe
  mov %rax, %r11
  test %rax, %rax
  jnz 2f
  mov -144(%rbp), %rdi
  mov -136(%rbp), %rsi
.endif
  graft_call_saving_vectors graft_objc_lookup
2:
  graft_pop_arguments
  jmp *%r11
  .cfi_endproc
.size graft_objc_send_slowly, . - graft_objc_send_slowly

# Moves the return address and rbx back from the WrappedCall in rbx, and leaves that in r11.
.macro graft_unload_wrapped_call
  pushq (%rbx)
  .cfi_def_cfa_offset 8
  .cfi_offset %rip, -8
  mov %rbx, %r11
  mov 8(%r11), %rbx
  .cfi_restore %rbx
.endm

# See newer_class.hpp. The size of the stack arguments is unknown, so the method is called with the
# sender's stack pointer, and the unwinder finds the sender through the WrappedCall.
#
# libgcc identifies a frame by its stack pointer, and so takes this one for the sender's if the
# sender has the handler. The C personality routine ignores that, and runs the cleanup in any case.
.globl graft_objc_send_in_temporary_view
.hidden graft_objc_send_in_temporary_view
.type graft_objc_send_in_temporary_view, @function
.p2align 4
graft_objc_send_in_temporary_view:
  .cfi_startproc
  .cfi_personality 0x9b, .Lgraft_personality  # Indirect, relative, 4 bytes.
  .cfi_lsda 0x1b, .Lgraft_call_sites          # Relative, 4 bytes.
  graft_push_arguments
  mov %rsp, %rdi
  graft_call_saving_vectors graft_objc_begin_wrapped_call
  graft_pop_arguments
  mov %rbx, 8(%r11)
  mov %r11, %rbx
  .cfi_escape 0x10, 3, 2, 0x73, 8     # DW_CFA_expression: rbx is saved at rbx + 8.
  popq (%rbx)
  .cfi_def_cfa_offset 0
  .cfi_escape 0x10, 16, 2, 0x73, 0    # DW_CFA_expression: the return address is at rbx + 0.
.Lgraft_method_call:
  call *CALL_METHOD(%rbx)
.Lgraft_method_return:
  .cfi_remember_state
  graft_unload_wrapped_call
  graft_push_arguments                # These include the result registers. x87's are not touched.
  mov %r11, %rdi
  graft_call_saving_vectors graft_objc_end_wrapped_call
  graft_pop_arguments
  ret
  .cfi_restore_state
.Lgraft_cleanup:                      # rax has the exception.
  graft_unload_wrapped_call
  push %rax
  .cfi_def_cfa_offset 16
  mov %r11, %rdi
  call graft_objc_end_wrapped_call
  pop %rdi
  .cfi_def_cfa_offset 8
  jmp _Unwind_Resume@PLT
  .cfi_endproc
.size graft_objc_send_in_temporary_view, . - graft_objc_send_in_temporary_view

.pushsection .gcc_except_table, "a", @progbits
.Lgraft_call_sites:
  .byte 0xff, 0xff, 0x03              # No landing pad base, no type table, 4-byte offsets.
  .uleb128 13                         # The size of the one entry.
  .long .Lgraft_method_call - graft_objc_send_in_temporary_view
  .long .Lgraft_method_return - .Lgraft_method_call
  .long .Lgraft_cleanup - graft_objc_send_in_temporary_view
  .uleb128 0                          # It is a cleanup, and catches nothing.
.popsection

.pushsection .data.rel.ro, "aw", @progbits
.p2align 3
.Lgraft_personality:
  .quad __gcc_personality_v0
.popsection

.popsection
)");
// clang-format on

#endif
