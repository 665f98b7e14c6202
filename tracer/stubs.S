// The tracer's entry points. A stub knows only its number: it lays the arguments out as an array and
// calls dispatch(number, arguments, return address). CUDA's functions take only integers and pointers,
// so ARGUMENT_WORDS words carry any of them, whatever its signature.
#include "trace/protocol/traced_functions.h"
#include "stubs.h"

    .text

#ifdef __x86_64__
#define JUMP jmp

.macro stub number
    mov $\number, %r11d
    jmp enter
.endm

enter:
    .cfi_startproc
    sub $120, %rsp
    .cfi_adjust_cfa_offset 120
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    // One word at a time, as they were pushed: a wider load would wait for those stores.
    .irp at, 0, 8, 16, 24, 32, 40, 48, 56
    mov 128+\at(%rsp), %rax
    mov %rax, 48+\at(%rsp)
    .endr
    mov %r11d, %edi
    mov %rsp, %rsi
    mov 120(%rsp), %rdx
    call dispatch
    add $120, %rsp
    .cfi_adjust_cfa_offset -120
    ret
    .cfi_endproc

// The loader goes by the return address of dlsym and dlopen, so these end in a jump.
.macro loader_function name, choose
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    call \choose
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc
.endm

.macro unknown_stub number
    .balign STUB_BYTES
    lea unknown_hooks+16*\number(%rip), %r11
    jmp pass_unknown
.endm

pass_unknown:
    mov 8(%r11), %r10
    movb $1, (%r10)
    jmp *(%r11)

.macro sampling_stub number
    .balign SAMPLING_STUB_BYTES
    lea sampling_hooks+16*\number(%rip), %r11
    subl $1, 8(%r11)
    js take_sample
    jmp *(%r11)
.endm

take_sample:
    mov 12(%r11), %r11d
    jmp enter

// call_on_stack(function, argument, top)
call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

#else
#define JUMP b

.macro stub number
    mov w9, #\number
    b enter
.endm

    .balign 4
enter:
    .cfi_startproc
    sub sp, sp, #128
    .cfi_def_cfa_offset 128
    stp x29, x30, [sp, #112]
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    add x29, sp, #112
    stp x0, x1, [sp]
    stp x2, x3, [sp, #16]
    stp x4, x5, [sp, #32]
    stp x6, x7, [sp, #48]
    .irp at, 0, 16, 32
    ldp x10, x11, [sp, #128+\at]
    stp x10, x11, [sp, #64+\at]
    .endr
    mov w0, w9
    mov x1, sp
    mov x2, x30
    bl dispatch
    ldp x29, x30, [sp, #112]
    add sp, sp, #128
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc

.macro loader_function name, choose
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    stp x0, x1, [sp, #16]
    bl \choose
    mov x16, x0
    ldp x0, x1, [sp, #16]
    ldp x29, x30, [sp], #32
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x16
    .cfi_endproc
.endm

.macro unknown_stub number
    .balign STUB_BYTES
    adrp x9, unknown_hooks+16*\number
    add x9, x9, :lo12:unknown_hooks+16*\number
    b pass_unknown
.endm

pass_unknown:
    ldp x16, x10, [x9]
    mov w11, #1
    strb w11, [x10]
    br x16

.macro sampling_stub number
    .balign SAMPLING_STUB_BYTES
    adrp x9, sampling_hooks+16*\number
    add x9, x9, :lo12:sampling_hooks+16*\number
    ldr w10, [x9, #8]
    subs w10, w10, #1
    str w10, [x9, #8]
    b.mi take_sample
    ldr x16, [x9]
    br x16
.endm

take_sample:
    ldr w9, [x9, #12]
    b enter

call_on_stack:
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    mov x3, x0
    mov x0, x1
    blr x3
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc

#endif

    .globl call_on_stack
    .hidden call_on_stack, unknown_hooks, sampling_hooks

    loader_function dlsym, choose_dlsym
    loader_function dlopen, choose_dlopen

// A function of unknown signature is only marked as called, and gets every register as it was.
    .balign STUB_BYTES
    .globl unknown_stubs
    .hidden unknown_stubs
unknown_stubs:
    .set next, 0
    .rept UNKNOWN_STUB_COUNT
    unknown_stub next
    .set next, next + 1
    .endr

    .set next, 0

// The usual launches go to the entry points of launch.c.
.macro next_stub name
    .balign STUB_BYTES
    .ifnb \name
    .globl \name
    .type \name, %function
\name:
    .endif
    .ifc \name, cuLaunchKernel
    JUMP launch_entry_0
    .endif
    .ifc \name, cuLaunchKernel_ptsz
    JUMP launch_entry_1
    .endif
    .ifc \name, cuLaunchKernelEx
    JUMP launch_ex_entry_0
    .endif
    .ifc \name, cuLaunchKernelEx_ptsz
    JUMP launch_ex_entry_1
    .endif
    stub next
    .set next, next + 1
.endm

// The stubs 2 i and 2 i + 1 are the exports of function i, for programs that link its library.
.macro exports name, per_thread
    next_stub \name
    .ifnb \per_thread
    next_stub \name\per_thread
    .else
    next_stub
    .endif
.endm

#define EXPORTS(name, suffix, since, per_thread, kind, stream, bytes, trait) \
    exports name##suffix, per_thread;

    .balign SAMPLING_STUB_BYTES
    .globl stubs
    .hidden stubs
stubs:
    .cfi_startproc
    TRACED_FUNCTIONS(EXPORTS)
    .rept STUB_COUNT - next
    next_stub
    .endr

// A function of a shared runtime is timed in only some of its calls, and the others jump to it.
    .balign SAMPLING_STUB_BYTES
    .globl sampling_stubs
    .hidden sampling_stubs
sampling_stubs:
    .set next, 0
    .rept SAMPLING_STUB_COUNT
    sampling_stub next
    .set next, next + 1
    .endr
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits
